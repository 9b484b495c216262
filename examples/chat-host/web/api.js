// The host's API, as the page uses it.

import { parseExactly } from "./json.js";

/**
 * @typedef {{type: "text" | "notice" | "error" | "status", text: string}
 *   | {type: "message", message: Message}
 *   | {type: "call", call: number, parent: number | null, name: string, arguments: unknown}
 *   | {type: "approval", call: number, token: string, server: string, arguments: unknown}
 *   | {type: "decided", call: number, approved: boolean}
 *   | {type: "result", call: number, text: string, is_error: boolean, in_doubt: boolean}
 *   | {type: "view", call: number, server: string, tool: string, arguments: string, result: string}
 *   | {type: "reply", result: string}
 *   | {type: "usage", prompt_tokens: number, completion_tokens: number}
 *   | {type: "done"}} TurnEvent
 * @typedef {{role: string, content: string, tool_calls?: object[]}} Message
 * @typedef {{name: string, read_only: boolean, show?: string}} Tool
 * @typedef {{name: string, state: string, detail: string, tools: Tool[]}} Server
 * @typedef {{model: string | null, setup: string | null, servers: Server[]}} Status
 */

/** For requests that the host answers at once. */
const PROMPT_REPLY_MS = 10_000;

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 */
async function post(path, body, signal) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.error ?? `HTTP ${response.status}`);
}

/** @returns {Promise<Status>} */
export async function fetchStatus() {
  const response = await fetch("/api/status", { signal: AbortSignal.timeout(PROMPT_REPLY_MS) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

/**
 * @param {string} token
 * @param {boolean} approve
 */
export async function decide(token, approve) {
  await post(`/api/approvals/${token}`, { approve }, AbortSignal.timeout(PROMPT_REPLY_MS));
}

/**
 * @param {string[]} texts
 * @returns {Promise<string[]>}
 */
export async function renderMarkdown(texts) {
  return (await post("/api/markdown", texts, AbortSignal.timeout(PROMPT_REPLY_MS))).json();
}

/**
 * @param {string} server
 * @param {string} tool
 * @param {AbortSignal} signal
 * @returns {Promise<{html: string, csp: Record<string, string[]>, tool: object, host: object}>}
 */
export async function openView(server, tool, signal) {
  return (await post("/api/views/open", { server, tool }, signal)).json();
}

/**
 * @param {string} server
 * @param {unknown} uri
 * @param {AbortSignal} signal
 * @returns {Promise<object>}
 */
export async function readResource(server, uri, signal) {
  return (await post("/api/views/read", { server, uri }, signal)).json();
}

/**
 * Runs one turn, and hands over its events in the batches in which they arrive.
 * @param {"/api/chat" | "/api/views/show" | "/api/views/call"} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @param {(events: TurnEvent[]) => void} handle
 */
export async function runTurn(path, body, signal, handle) {
  const response = await post(path, body, signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => undefined);
    signal.throwIfAborted();
    if (!chunk || chunk.done) throw new Error("The connection to chat-host was lost.");
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    /** @type {TurnEvent[]} */
    const events = lines.filter((line) => line.startsWith("data:")).map((line) => parseExactly(line.slice(5)));
    if (events.length > 0) handle(events);
    if (events.some((event) => event.type === "done")) return;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
