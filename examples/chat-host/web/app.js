// Joins the conversation, the API and the log to the page.

import { answersDrawn } from "./answers.js";
import { decide, fetchStatus, messageOf, runTurn } from "./api.js";
import { interrupt } from "./conversation.js";
import { button, byId, settle } from "./dom.js";
import { chatElement, serverElement } from "./elements.js";
import { Log } from "./log.js";
import * as storage from "./storage.js";

/**
 * @typedef {import("./conversation.js").Conversation} Conversation
 * @typedef {import("./conversation.js").Item} Item
 * @typedef {import("./conversation.js").Calls} Calls
 */

const STATUS_EVERY_MS = 3000;
const SAVE_TEXT_EVERY_MS = 500;
const MAX_SUGGESTIONS = 6;

const question = /** @type {HTMLTextAreaElement} */ (byId("question"));
const stop = /** @type {HTMLButtonElement} */ (byId("stop"));
const log = new Log({ decide: answerApproval, callTool: callForView, draft });
let conversation = storage.resume();
/** @type {AbortController | undefined} Set while a turn runs. */
let turn;
let shownServers = "";

/**
 * @param {Conversation} owner The user may have left it meanwhile.
 * @param {Item[]} changed
 */
function show(owner, changed) {
  if (owner === conversation) log.show(changed);
  const { prompt, completion } = conversation.tokens;
  byId("tokens").textContent =
    prompt + completion > 0 ? `Tokens: ${prompt.toLocaleString()} in · ${completion.toLocaleString()} out` : "";
  byId("log").ariaBusy = String(Boolean(turn));
  byId("send").hidden = Boolean(turn);
  stop.hidden = !turn;
}

/** @param {Conversation} owner */
function save(owner) {
  byId("full").hidden = storage.save(owner);
}

/** @param {Conversation} next */
function enter(next) {
  turn?.abort();
  conversation = next;
  log.clear();
  show(next, next.items);
  log.follow();
  showChats();
  showMenu(false);
}

function showChats() {
  const chats = storage.list().map(({ key, title }) => {
    const isCurrent = key === storage.keyOf(conversation);
    const open = () => (isCurrent ? showMenu(false) : enter(storage.open(key)));
    return chatElement(title, isCurrent, open, () => {
      storage.remove(key, conversation);
      if (isCurrent) enter(storage.open());
      else showChats();
    });
  });
  byId("chats").replaceChildren(...chats);
}

/** @param {boolean} open On a phone, the side panel is a menu. */
function showMenu(open) {
  byId("menu").ariaExpanded = String(open);
}

/** @type {import("./elements.js").Decide} */
async function answerApproval(call, approve) {
  const [owner, approval] = [conversation, call.approval];
  if (!approval) return;
  Object.assign(approval, { sending: true, problem: undefined });
  show(owner, [call]);
  try {
    await decide(approval.token, approve);
  } catch (error) {
    // If the decision did arrive, the turn's own events say so, and take the buttons away.
    Object.assign(approval, { sending: false, problem: `Your answer was not confirmed (${messageOf(error)}).` });
    if (call.approval) show(owner, [call]);
  }
}

/**
 * Runs a turn that the user began, and which Stop ends.
 * @param {"/api/chat" | "/api/views/show"} path
 * @param {object} body
 * @param {Item[]} opening
 */
async function run(path, body, opening) {
  turn = new AbortController();
  const [owner, signal] = [conversation, turn.signal];
  /** @type {Calls} */
  const calls = new Map();
  settle(stop);
  show(owner, opening);
  log.follow();
  save(owner);
  showChats();
  let saved = Date.now();
  try {
    await runTurn(path, body, signal, (events) => {
      const last = events[events.length - 1];
      byId("status").textContent = last.type === "status" ? last.text : "";
      show(owner, events.flatMap((event) => owner.apply(event, calls)));
      if (events.every((event) => event.type === "text") && Date.now() - saved < SAVE_TEXT_EVERY_MS) return;
      saved = Date.now();
      save(owner);
    });
  } catch (error) {
    if (!signal.aborted) show(owner, owner.apply({ type: "error", text: messageOf(error) }, calls));
  }
  byId("status").textContent = "";
  show(owner, [...interrupt(calls.values()), ...owner.abandon(signal.aborted ? "stopped" : "failed")]);
  save(owner);
  showChats();
  if (!signal.aborted) await answersDrawn();
  turn = undefined;
  show(owner, []);
}

function send() {
  const text = question.value.trim();
  if (!text || turn) return;
  question.value = "";
  const opening = conversation.ask(text);
  run("/api/chat", { messages: conversation.messages }, opening);
}

/** @type {import("./elements.js").ShowTool} */
function showTool(server, tool) {
  showMenu(false);
  if (!turn) run("/api/views/show", { server, tool }, []);
}

/**
 * A view may call often, so only a call that needs approval enters the conversation.
 * @type {import("./view.js").Chat["callTool"]}
 */
async function callForView(server, params, signal) {
  const owner = conversation;
  /** @type {Calls} */
  const calls = new Map();
  /** @type {import("./api.js").TurnEvent | undefined} */
  let begun;
  /** @type {object | undefined} */
  let result;
  let failure = "The call gave no result.";
  try {
    await runTurn("/api/views/call", { server, tool: params.name, arguments: params.arguments ?? {} }, signal, (events) => {
      for (const event of events) {
        if (event.type === "result") failure = event.text;
        if (event.type === "approval" && begun) Object.assign(owner.apply(begun, calls)[0], { inner: true, byView: true });
        if (event.type === "call") begun = event;
        else if (event.type === "reply") result = JSON.parse(event.result);
        else show(owner, owner.apply(event, calls));
      }
      if (calls.size > 0) save(owner);
    });
  } finally {
    show(owner, interrupt(calls.values()));
  }
  if (!result) throw new Error(failure);
  return result;
}

/** @param {string} text */
function draft(text) {
  question.value = `${question.value}\n${text}`.trim();
  question.focus();
}

/** @param {import("./api.js").Server[]} servers */
function showServers(servers) {
  byId("servers").replaceChildren(...servers.map((server) => serverElement(server, showTool)));
  const suggestions = servers.flatMap((server) =>
    server.tools.flatMap(({ name, show }) => (show ? [button(`Show ${name}`, () => showTool(server.name, show))] : [])),
  );
  byId("suggestions").replaceChildren(...suggestions.slice(0, MAX_SUGGESTIONS));
}

async function followStatus() {
  const status = await fetchStatus().catch(() => undefined);
  const problem = status ? status.setup : "chat-host is not answering.";
  byId("banner").hidden = !problem;
  if (byId("banner").textContent !== (problem ?? "")) byId("banner").textContent = problem;
  if (status) {
    byId("model").textContent = status.model ?? "No model";
    const servers = JSON.stringify(status.servers);
    if (servers !== shownServers) showServers(status.servers);
    shownServers = servers;
  }
  setTimeout(followStatus, STATUS_EVERY_MS);
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  send();
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send();
};
stop.onclick = () => turn?.abort();
byId("menu").onclick = () => showMenu(byId("menu").ariaExpanded !== "true");
byId("reset").onclick = () => {
  enter(storage.open());
  question.focus();
};
// The second click of a double click would land on whichever button has taken the first one's place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
// A browser breaks the stream as soon as it starts to leave, which must not read as a failure.
addEventListener("beforeunload", () => turn?.abort());
addEventListener("pagehide", () => turn && save(conversation));
addEventListener("storage", showChats);

byId("gateway").textContent = `${location.origin}/mcp`;
enter(conversation);
followStatus();
