// Drives the page in Chromium: `node page.js RUN SIZE FACTS`. `tests/host/browser.rs` starts the
// servers, and gives their addresses in FACTS. Set SCREENSHOTS to a folder to get pictures.

import assert from "node:assert/strict";
import { browser, page, problems, run, screenshot } from "./page/support.js";

const { steps } = await import(`./page/${run}.js`);
try {
  for (const step of steps) {
    console.log(step.name);
    await step();
  }
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(problems, await page.locator("body").innerText());
  await screenshot("failure");
  throw error;
} finally {
  await browser.close();
}
