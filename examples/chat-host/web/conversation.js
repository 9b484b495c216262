// A conversation: what the model is sent, and what the page shows.

/**
 * @typedef {object} TextItem
 * @property {"user" | "assistant" | "notice" | "error"} kind
 * @property {string} text
 * @property {boolean} [arriving] Whether more of this answer may come.
 * @typedef {object} CallItem
 * @property {"call"} kind
 * @property {string} name
 * @property {string} arguments
 * @property {boolean} inner Whether a script or a view made the call.
 * @property {"running" | "waiting" | "done" | "failed" | "unknown" | "declined" | "interrupted"} state
 * @property {string} [result]
 * @property {{token: string, server: string, sending?: boolean, problem?: string}} [approval]
 * @property {boolean} [byView]
 * @property {boolean} [drawn] Whether a view shows its result.
 * @typedef {object} ViewItem
 * @property {"view"} kind
 * @property {string} server
 * @property {string} tool
 * @property {string} arguments
 * @property {string} [result] Missing when it was too large to keep.
 * @property {string} [context] What the view wants the model to know with the next question.
 * @typedef {TextItem | CallItem | ViewItem} Item
 * @typedef {Map<number, CallItem>} Calls The calls of one turn, by number.
 */

const MARKS = {
  stopped: "[The user stopped this answer here. Do not take it up again unless asked.]",
  failed: "[An error ended this answer here.]",
};

export class Conversation {
  /** @type {import("./api.js").Message[]} */
  messages = [];
  /** @type {Item[]} */
  items = [];
  tokens = { prompt: 0, completion: 0 };
  /** Whether the last question is still open. It is stored, so that a reload can close it. */
  answering = false;

  /**
   * @param {string} text
   * @returns {Item[]} The items that it added.
   */
  ask(text) {
    const notes = [];
    for (const item of this.items) {
      if (item.kind !== "view" || !item.context) continue;
      notes.push(`[Data from the view of ${item.tool}, not from the user: ${item.context}]`);
      item.context = undefined;
    }
    this.messages.push({ role: "user", content: [...notes, text].join("\n\n") });
    this.answering = true;
    return [...notes.map((note) => this.#add({ kind: "notice", text: note })), this.#add({ kind: "user", text })];
  }

  /**
   * @param {import("./api.js").TurnEvent} event
   * @param {Calls} calls
   * @returns {Item[]} The items that it added or changed.
   */
  apply(event, calls) {
    const call = "call" in event ? calls.get(event.call) : undefined;
    /** @type {(change: Partial<CallItem>) => Item[]} */
    const update = (change) => (call ? [Object.assign(call, change)] : []);
    switch (event.type) {
      case "text": {
        const answer = this.#arriving() ?? this.#add({ kind: "assistant", text: "", arriving: true });
        answer.text += event.text;
        return [answer];
      }
      case "notice":
        // A notice comes between requests, so the next text begins another answer.
        this.#closeAnswer();
        return [this.#add({ kind: "notice", text: event.text })];
      case "error":
        return [this.#add({ kind: "error", text: event.text })];
      case "message":
        this.messages.push(event.message);
        this.#closeAnswer();
        if (event.message.role === "assistant" && !event.message.tool_calls) this.answering = false;
        return [];
      case "usage":
        this.tokens.prompt += event.prompt_tokens;
        this.tokens.completion += event.completion_tokens;
        return [];
      case "call": {
        const inner = event.parent !== null;
        /** @type {CallItem} */
        const begun = { kind: "call", name: event.name, arguments: json(event.arguments), inner, state: "running" };
        calls.set(event.call, begun);
        return [this.#add(begun)];
      }
      case "approval": {
        const approval = { token: event.token, server: event.server };
        return update({ state: "waiting", approval, arguments: json(event.arguments) });
      }
      case "decided":
        return update({ state: event.approved ? "running" : "declined", approval: undefined });
      case "result": {
        const failure = event.in_doubt ? "unknown" : call?.state === "declined" ? "declined" : "failed";
        return update({ state: event.is_error ? failure : "done", result: event.text, approval: undefined });
      }
      case "view": {
        const { server, tool, result } = event;
        return [...update({ drawn: true }), this.#add({ kind: "view", server, tool, arguments: event.arguments, result })];
      }
      default:
        return [];
    }
  }

  /**
   * Closes a question that got no whole answer, so that the model does not take it for a new one.
   * @param {keyof typeof MARKS} how
   * @returns {Item[]} The items that it added.
   */
  abandon(how) {
    if (!this.answering) return [];
    this.answering = false;
    const content = `${this.#arriving()?.text ?? ""}\n\n${MARKS[how]}`.trim();
    this.messages.push({ role: "assistant", content });
    this.#closeAnswer();
    return how === "stopped" ? [this.#add({ kind: "notice", text: "Stopped." })] : [];
  }

  #arriving() {
    return /** @type {TextItem | undefined} */ (this.items.findLast((item) => "arriving" in item));
  }

  #closeAnswer() {
    delete this.#arriving()?.arriving;
  }

  /**
   * @template {Item} Added
   * @param {Added} item
   */
  #add(item) {
    this.items.push(item);
    return item;
  }
}

/**
 * Closes the calls that are still open, and gives them.
 * @param {Iterable<Item>} items
 */
export function interrupt(items) {
  const calls = [...items].filter((item) => item.kind === "call");
  return calls
    .filter((call) => call.state === "running" || call.state === "waiting")
    .map((call) => {
      const unsent = call.state === "waiting" && call.approval?.sending === undefined;
      const result = unsent ? "Not run." : "The call may or may not have taken effect.";
      return Object.assign(call, { state: "interrupted", result, approval: undefined });
    });
}

/** @param {unknown} value */
function json(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}
