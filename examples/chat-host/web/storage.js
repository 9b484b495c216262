// Keeps conversations in the browser, each under its own key. A tab never overwrites what another
// tab has saved: it goes on in a copy.

import { Conversation, interrupt } from "./conversation.js";

/** Every key begins with this. The first release kept its one conversation under exactly this key. */
const PREFIX = "chat-host.conversation";
/** In `sessionStorage`, the key of this tab's conversation. */
const CURRENT = "chat-host.current";
const VERSION = 1;
/** A browser gives a site about five million characters. */
const MAX_KEPT_RESULT = 250_000;

/** @type {WeakMap<Conversation, {key: string, seen: string | null}>} Its key, and what this tab last saw there. */
const places = new WeakMap();

const newKey = () => `${PREFIX}.${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

/**
 * A browser may be set to refuse storage, and a stored value may be damaged.
 * @template Result
 * @param {() => Result} use
 */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @param {string | null} text */
function parse(text) {
  return attempt(() => {
    const { version, messages, items, tokens, answering = false, saved = 0 } = JSON.parse(text ?? "");
    if (version !== VERSION) return undefined;
    const conversation = Object.assign(new Conversation(), { messages, items, tokens, answering });
    interrupt(conversation.items);
    conversation.abandon("stopped");
    const first = conversation.items[0];
    return { conversation, saved: Number(saved), title: "text" in first ? first.text : "name" in first ? first.name : "" };
  });
}

/** The stored conversations, newest first. */
export function list() {
  const keys = (attempt(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(PREFIX));
  const entries = keys.flatMap((key) => {
    const stored = parse(localStorage.getItem(key));
    return stored ? [{ key, title: stored.title, saved: stored.saved }] : [];
  });
  return entries.sort((a, b) => b.saved - a.saved);
}

/** Makes a stored conversation, or else a new one, this tab's. */
export function open(key = newKey()) {
  const seen = attempt(() => localStorage.getItem(key)) ?? null;
  const stored = parse(seen);
  const conversation = stored?.conversation ?? new Conversation();
  places.set(conversation, { key, seen: stored ? seen : null });
  attempt(() => sessionStorage.setItem(CURRENT, key));
  return conversation;
}

/** The conversation that this tab had before a reload. A new tab gets the newest. */
export function resume() {
  return open(attempt(() => sessionStorage.getItem(CURRENT)) ?? list()[0]?.key);
}

/**
 * Says whether the browser kept it.
 * @param {Conversation} conversation
 */
export function save(conversation) {
  const place = places.get(conversation);
  if (!place || conversation.items.length === 0) return true;
  const items = conversation.items.map((item) =>
    item.kind === "view" && (item.result?.length ?? 0) > MAX_KEPT_RESULT ? { ...item, result: undefined } : item,
  );
  const text = JSON.stringify({ version: VERSION, saved: Date.now(), ...conversation, items });
  const kept = attempt(() => {
    const key = localStorage.getItem(place.key) === place.seen ? place.key : newKey();
    localStorage.setItem(key, text);
    if (sessionStorage.getItem(CURRENT) === place.key) sessionStorage.setItem(CURRENT, key);
    return places.set(conversation, { key, seen: text });
  });
  return Boolean(kept);
}

/** @param {Conversation} conversation */
export function keyOf(conversation) {
  return places.get(conversation)?.key;
}

/**
 * @param {string} key
 * @param {Conversation} current It is saved no more, if that is its key.
 */
export function remove(key, current) {
  if (keyOf(current) === key) places.delete(current);
  localStorage.removeItem(key);
}
