// Draws the model's Markdown, which the host renders. One request is under way at a time, so a fast
// model skips steps instead of queueing them.

import { renderMarkdown } from "./api.js";

/** @type {Map<HTMLElement, string>} */
const waiting = new Map();
/** @type {Promise<void> | undefined} */
let work;

/**
 * @param {HTMLElement} node
 * @param {string} text
 */
export function drawAnswer(node, text) {
  waiting.set(node, text);
  work ??= Promise.resolve().then(drawWaiting);
}

export async function answersDrawn() {
  await work;
}

async function drawWaiting() {
  while (waiting.size > 0) {
    const batch = [...waiting];
    waiting.clear();
    const rendered = await renderMarkdown(batch.map(([, text]) => text)).catch(() => undefined);
    for (const [index, [node, text]] of batch.entries()) {
      // With the host gone, the answer can still be read as it was written.
      node.classList.toggle("plain", !rendered);
      if (rendered) node.innerHTML = rendered[index];
      else node.textContent = text;
      for (const link of node.querySelectorAll("a")) {
        Object.assign(link, { target: "_blank", rel: "noreferrer" });
        // A link's words may be planted, so the page adds where it leads.
        if (!link.href.startsWith(link.text) || !link.text.includes(`//${link.host}`)) link.dataset.host = link.host;
      }
    }
  }
  work = undefined;
}
