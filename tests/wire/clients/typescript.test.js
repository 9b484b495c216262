// The two official TypeScript clients, against the servers that the environment names.
import assert from "node:assert/strict";
import process from "node:process";
import { test } from "node:test";
import { URL } from "node:url";

import * as current from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport as OlderSse } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as OlderStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OlderHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as older from "@modelcontextprotocol/sdk/types.js";

const MODERN = "2026-07-28";
const identity = { name: "test", version: "1" };
const env = { WIRE_APPLICATION: "1" };
const capabilities = { elicitation: { form: {} } };

// The two packages differ in how handlers are named and where a call's options go.
const currentClient = (mode) => ({
  create: () => new current.Client(identity, { capabilities, versionNegotiation: { mode } }),
  transports: {
    stdio: ({ command }) => new StdioClientTransport({ command, env, stderr: "ignore" }),
    http: ({ url }) => new current.StreamableHTTPClientTransport(new URL("/mcp", url)),
  },
  elicitation: "elicitation/create",
  update: "notifications/resources/updated",
  call: (client, params, options) => client.callTool(params, options),
  modern: mode === "auto",
});
const clients = {
  "client, negotiating": currentClient("auto"),
  "client, with a handshake": currentClient("legacy"),
  sdk: {
    create: () => new OlderClient(identity, { capabilities }),
    transports: {
      stdio: ({ command }) => new OlderStdio({ command, env, stderr: "ignore" }),
      http: ({ url }) => new OlderHttp(new URL("/mcp", url)),
      "legacy SSE": ({ url }) => new OlderSse(new URL("/sse", url)),
    },
    elicitation: older.ElicitRequestSchema,
    update: older.ResourceUpdatedNotificationSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
    modern: false,
  },
};

async function stock(client, kind) {
  const call = (name, args) => kind.call(client, { name, arguments: args });
  assert.equal(client.getServerVersion().name, "scdp-mcp");
  // Once it has listed the tools, the client checks each result against its output schema.
  assert.equal((await client.listTools()).tools.length, 4);
  assert.deepEqual((await call("get_stock_level", { sku: "ART-001" })).structuredContent, { sku: "ART-001", quantity: 165 });
  assert.match((await call("get_stock_level", { sku: "ART-999" })).content[0].text, /unknown SKU/);
  assert.match((await call("adjust_stock", { sku: "ART-002", zone: "SSB", delta: 501 })).content[0].text, /escalation_required/);
  assert.match((await client.readResource({ uri: "config://warehouse-zones" })).contents[0].text, /GTAB/);
  const prompt = await client.getPrompt({ name: "analyze-receiving-document", arguments: { document: "PO-7" } });
  assert.match(prompt.messages[0].content.text, /PO-7$/);

  const uri = "stock://ART-002";
  const updated = new Promise((resolve) => client.setNotificationHandler(kind.update, resolve));
  await (kind.modern ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
  assert.ok(!(await call("adjust_stock", { sku: "ART-002", zone: "SSB", delta: 1 })).isError);
  assert.equal((await updated).params.uri, uri);
}

async function wire(client, kind) {
  await client.listTools();
  const numbers = await kind.call(client, { name: "numbers" });
  assert.deepEqual(numbers.structuredContent, kind.modern ? [1, 2] : { result: [1, 2] });
  assert.equal((await kind.call(client, { name: "everything" })).content.length, 5);
  assert.equal((await kind.call(client, { name: "in_region", arguments: { region: "Zürich" } })).content[0].text, "Zürich");

  for (const name of ["report", "rows", "index"]) {
    const { structuredContent: cut } = await kind.call(client, { name, arguments: { total: 500 } });
    const { structuredContent: next } = await kind.call(client, { name: "read_more", arguments: { cursor: cut._more.cursor } });
    assert.ok(next._more.left < cut._more.left);
  }

  const reports = [];
  await kind.call(client, { name: "steps" }, { onprogress: ({ progress }) => reports.push(progress) });
  assert.equal(reports[0], 1);

  client.setRequestHandler(kind.elicitation, ({ params }) => ({ action: "accept", content: { name: params.message } }));
  assert.equal((await kind.call(client, { name: "two_rounds" })).content[0].text, "First? Second?");
}

for (const [name, kind] of Object.entries(clients)) {
  for (const [transport, open] of Object.entries(kind.transports)) {
    for (const [server, scenario] of Object.entries({ STOCK: stock, WIRE: wire })) {
      test(`${name}: ${server} over ${transport}`, { timeout: 60_000 }, async (t) => {
        const client = kind.create();
        t.after(() => client.close());
        await client.connect(open({ command: process.env[`${server}_COMMAND`], url: process.env[`${server}_URL`] }));
        assert.equal(client.getNegotiatedProtocolVersion?.() === MODERN, kind.modern);
        await scenario(client, kind);
      });
    }
  }
}
