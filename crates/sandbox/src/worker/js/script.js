// The life of one script: its globals, its tool calls and its end.

import { fireNextTimer, nextTimer, seedRandom, setClock } from "./clock.js";
import { argumentsText, parseExactly, show } from "./json.js";

/**
 * The worker's side, in `engine.rs`.
 * @typedef {object} Host
 * @property {(text: string) => void} log
 * @property {(tool: string, json: string) => void} call
 * @property {(text: string) => void} returned
 * @property {(wakeAt: number | undefined) => void} idle
 * @property {() => void} finished
 * @property {(message: string, line: number | undefined) => void} failed
 * @property {(text: string) => Uint8Array} encode
 * @property {(bytes: number[]) => string} decode
 * @property {() => typeof import("./web.js")} loadWeb
 */

class ToolError extends Error {
  name = "ToolError";
}

/**
 * What was thrown, and the innermost line of the script that led to it.
 * @param {unknown} thrown
 * @returns {[string, number | undefined]}
 */
function explain(thrown) {
  try {
    if (!(thrown instanceof Error)) return [`Uncaught ${show(thrown)}`, undefined];
    const line = /[( ]script:(\d+)/.exec(thrown.stack ?? "")?.[1];
    return [show(thrown), line === undefined ? undefined : Number(line)];
  } catch {
    return ["The script threw a value that cannot be shown", undefined];
  }
}

/**
 * Compiles them at their first use, since most scripts use none and a worker starts for each.
 * @param {Host} host
 */
function offerWebGlobals(host) {
  /** @type {object | undefined} */
  let loaded;
  for (const name of ["structuredClone", "TextDecoder", "TextEncoder", "URL", "URLSearchParams"]) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get: () => Reflect.get((loaded ??= host.loadWeb().webGlobals(host)), name),
      set(value) {
        Object.defineProperty(globalThis, name, { value, writable: true });
      },
    });
  }
}

/** @param {Host} host */
export function connect(host) {
  /** @type {Map<number, (kind: string, text: string) => void>} */
  const calls = new Map();
  /** @type {Map<unknown, unknown>} The reasons of rejected promises that have no handler yet. */
  const unhandled = new Map();
  let callCount = 0;
  /** @type {"running" | "returned a value" | "returned nothing" | "failed"} */
  let state = "running";

  /** @param {unknown} thrown */
  function fail(thrown) {
    if (state === "failed") return;
    state = "failed";
    host.failed(...explain(thrown));
  }

  /** @type {(tool: unknown, values?: unknown) => Promise<unknown>} */
  async function call_tool(tool, values) {
    values ??= {};
    if (typeof tool !== "string" || typeof values !== "object" || Array.isArray(values) || values instanceof Promise) {
      throw new TypeError("call_tool takes a tool's name and an object of arguments");
    }
    // Made now, while the caller's line is on the stack.
    const error = new ToolError();
    host.call(tool.toWellFormed(), argumentsText(values));
    /** @type {[string, string]} */
    const [kind, text] = await new Promise((resolve) => calls.set(callCount++, (...outcome) => resolve(outcome)));
    if (kind === "error") throw Object.assign(error, { message: text, tool });
    return kind === "json" ? parseExactly(text) : text;
  }

  /** @param {unknown[]} values */
  const log = (...values) => host.log(values.map(show).join(" "));
  const console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log };
  Object.assign(globalThis, { call_tool, console });
  offerWebGlobals(host);

  return {
    setClock,
    fail,

    /** @type {(main: () => Promise<unknown>, seed: number[]) => Promise<void>} */
    start: async (main, seed) => {
      seedRandom(seed);
      try {
        let value = await main();
        if (typeof value === "function") value = await value();
        if (state === "failed") return;
        if (value !== undefined) host.returned(show(value));
        state = value === undefined ? "returned nothing" : "returned a value";
      } catch (thrown) {
        fail(thrown);
      }
    },

    /** @type {(call: number, kind: string, text: string) => void} */
    settle: (call, kind, text) => {
      calls.get(call)?.(kind, text);
      calls.delete(call);
    },

    fireTimer() {
      try {
        fireNextTimer();
      } catch (thrown) {
        fail(thrown);
      }
    },

    /** @type {(promise: unknown, reason: unknown, handled: boolean) => void} */
    track: (promise, reason, handled) => {
      if (handled) unhandled.delete(promise);
      else unhandled.set(promise, reason);
    },

    endTurn() {
      if (state === "failed") return;
      // A timer left behind by a script that has its answer is a time-out that was not needed.
      const timer = state === "returned a value" && calls.size === 0 ? undefined : nextTimer();
      if (calls.size > 0 || timer) host.idle(timer?.due);
      else if (unhandled.size > 0) fail(unhandled.values().next().value);
      else if (state === "running") host.failed("The script awaits a promise that nothing will ever settle", undefined);
      else host.finished();
    },
  };
}
