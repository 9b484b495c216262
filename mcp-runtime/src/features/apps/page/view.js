// The page: waits for the result, draws it, and fetches the rest of one that was cut.

/** What is fetched before the user is asked whether to go on. */
const MOST_PARTS = 500;
const MOST_CHARACTERS = 20e6;

const heading = tool?.title ?? labelOf(tool?.name ?? "Result", {});
const note = html("p", { role: "status" }, "Waiting for the result…");
const progress = html("progress", { hidden: "", "aria-label": "Loading the rest" });
const action = html("button", { hidden: "" });
const banner = html("div", { class: "row" }, note, progress, action);
const failure = html("p", { role: "alert", hidden: "" });
const output = html("div");
document.title = heading;
document.body.append(html("main", {}, html("h1", {}, heading), failure, banner, output));

/** The result on show. @type {{data: any, blocks: Record<string, any>[], stopped?: boolean} | undefined} */
let shown;
let hasReadMore = false;

/** @type {(text: string, label?: string, onclick?: () => void) => void} */
function say(text, label = "", onclick) {
  note.textContent = text;
  banner.hidden = !text;
  Object.assign(action, { textContent: label, hidden: !label, onclick });
  progress.hidden = label !== "Stop";
}

/** @param {string} text */
const fail = (text) => Object.assign(failure, { textContent: text, hidden: !text });

/** @param {NonNullable<typeof shown>} result */
function show({ data, blocks }) {
  let schema = tool?.outputSchema;
  if (isRecord(data)) data = Object.fromEntries(Object.entries(data).filter(([key]) => key !== "_more" || !data._more?.cursor));
  // A value that is not an object travels as {"result": …}, except in the newest revision.
  const isWrapped = isRecord(data) && Object.keys(data).join() === "result";
  if (isWrapped) data = data.result;
  if (isWrapped || !isRecord(data)) schema = propertiesOf(schema).get("result") ?? schema;
  const focused = document.activeElement?.getAttribute("data-control");
  output.replaceChildren(...(data === undefined ? [] : [draw(data, schema, "", 0)]), ...blocks.map(drawBlock));
  for (const control of output.querySelectorAll("[data-control]")) {
    if (control.getAttribute("data-control") !== focused) continue;
    /** @type {HTMLElement} */ (control).focus({ preventScroll: true });
    if (control instanceof HTMLInputElement) control.selectionStart = control.value.length;
  }
}

/** @param {NonNullable<typeof shown>} result */
async function readRest(result) {
  const { data } = result;
  const left = () => `${count(data._more.left)} more ${data._more.left === 1 ? data._more.unit.replace(/s$/, "") : data._more.unit}`;
  let [parts, characters, error] = [0, 0, ""];
  const read = (/** @type {Record<string, any>} */ part) => ((characters += JSON.stringify(part.structuredContent ?? "").length), dataOf(part));
  [hasReadMore, result.stopped] = [true, false];
  fail("");
  try {
    while (data._more && result === shown && !result.stopped && parts++ < MOST_PARTS && characters < MOST_CHARACTERS) {
      say(`Loading ${left()}…`, "Stop", () => (result.stopped = true));
      await mcp.readMore(data, read);
    }
  } catch (cause) {
    error = `The rest could not be loaded: ${/** @type {Error} */ (cause).message}`;
  }
  if (result !== shown) return;
  fail(error);
  say(data._more ? `Incomplete: ${left()} to load.` : "", error ? "Try again" : "Load more", () => readRest(result));
  show(result);
}

mcp.onResult((result) => {
  // A host may also announce the results of the view's own calls.
  if (hasReadMore && (result.isError || typeof result.structuredContent?.path === "string")) return;
  /** @type {Record<string, any>[]} */
  const content = result.content ?? [];
  const data = result.isError ? undefined : dataOf(result);
  // The text of a result that has data, or failed, is shown in another way.
  shown = { data, blocks: content.filter(({ type }) => type !== "text" || (data === undefined && !result.isError)) };
  fail(result.isError ? content.flatMap(({ text }) => text ?? []).join("\n") || "The tool failed." : "");
  say(data === undefined && !content.length && !result.isError ? "Done. The tool returned nothing." : "");
  choices.clear();
  show(shown);
  if (data?._more?.cursor) readRest(shown);
});
mcp.onCancelled((reason) => shown || say(`The call was cancelled${reason ? `: ${reason}` : "."}`));
mcp.onTeardown(() => (shown = undefined));
mcp.onContext(({ safeAreaInsets: insets = {} }) => {
  document.body.style.padding = ["top", "right", "bottom", "left"].map((side) => `${insets[side] ?? 0}px`).join(" ");
});
mcp.ready.catch((error) => (say(""), fail(`Cannot connect to the host: ${error.message}`)));
