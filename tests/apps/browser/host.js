// A host for views: Chromium, the official bridge, and the content security policy that the specification asks for.
/* global window */
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";

import { buildSync } from "esbuild";
import { chromium } from "playwright-core";

const bundle = buildSync({ entryPoints: [`${import.meta.dirname}/bridge.js`], bundle: true, write: false, minify: true, drop: ["console"] });
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** Serves on a free loopback port until the test ends, and gives the origin. */
export async function serve(t, respond) {
  const server = createServer(respond).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

function policy({ connectDomains, resourceDomains = [], frameDomains } = {}) {
  const resources = resourceDomains.join(" ");
  return `default-src 'none'; script-src 'unsafe-inline' ${resources}; style-src 'unsafe-inline' ${resources}; img-src data: ${resources}; media-src data: ${resources}; connect-src ${connectDomains?.join(" ") || "'none'"}; frame-src ${frameDomains?.join(" ") || "'none'"}`;
}

/**
 * Shows a `ui://` resource, and waits for its handshake. The test fails if the view throws, logs an
 * error or asks for any URL, unless it takes that from `problems`.
 */
export async function mount(t, resource, { context = {}, callTool, device } = {}) {
  const origin = await serve(t, ({ url }, response) => {
    response.setHeader("Content-Type", "text/html; charset=utf-8");
    if (url !== "/view") return response.end('<!doctype html><meta name="viewport" content="width=device-width"><body>');
    response.setHeader("Content-Security-Policy", policy(resource._meta?.ui?.csp)).end(resource.text);
  });
  const page = await browser.newPage({ viewport: { width: 760, height: 1200 }, locale: "en-US", ...device });
  page.setDefaultTimeout(60_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(origin) || problems.push(`loaded ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });

  await page.exposeFunction("callTool", async (params) => JSON.stringify(await callTool(params)));
  await page.goto(origin);
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  await page.evaluate((context) => window.mount(context), context);
  const view = page.frames()[1];
  const bridge = (method, params) => page.evaluate(([method, json]) => window.bridge[method](JSON.parse(json)), [method, JSON.stringify(params)]);
  return {
    page,
    view,
    problems,
    bridge,
    async deliver(result, args = {}) {
      await bridge("sendToolInput", { arguments: args });
      await bridge("sendToolResult", result);
      // Messages keep their order, so the view has had the result when it answers.
      await bridge("request", { method: "ping" });
    },
    button: (name) => view.getByRole("button", { name, exact: true }),
    column: (at) => view.locator(`tbody td:nth-child(${at})`).allTextContents(),
    sees: (text) => view.getByText(text).first().waitFor(),
  };
}
