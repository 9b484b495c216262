// The servers that the environment names, under the official client.
import process from "node:process";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getToolUiResourceUri, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";

import { mount } from "./host.js";

export const MODERN = "2026-07-28";

/** Starts a server until `t` ends, and speaks to it as a host with Apps. */
export async function connect(t, server, { args = [], env, revision = MODERN } = {}) {
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } };
  const options = revision === MODERN ? { versionNegotiation: { mode: "auto" } } : { supportedProtocolVersions: [revision] };
  const client = new Client({ name: "test", version: "1" }, { capabilities, ...options });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command: process.env[`${server}_COMMAND`], args, env, stderr: "ignore" }));
  if (client.getNegotiatedProtocolVersion() !== revision) throw new Error(`${revision} was not negotiated`);
  const callTool = (params) => client.request({ method: "tools/call", params });

  async function pageOf(name) {
    const tool = (await client.listTools()).tools.find((tool) => tool.name === name);
    return (await client.readResource({ uri: getToolUiResourceUri(tool) })).contents[0];
  }

  /** Calls a tool, and shows the result in its view. */
  async function show(name, args, options) {
    const host = await mount(t, await pageOf(name), { callTool, ...options });
    await host.deliver(await callTool({ name, arguments: args }), args);
    return host;
  }
  return { callTool, pageOf, show };
}
