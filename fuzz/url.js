// Fuzzes the `URL` and `URLSearchParams` that scripts get in code mode. They are JavaScript, which
// libFuzzer cannot see into, so the input is random and Node's own classes are the reference.
// Usage: node fuzz/url.js SECONDS
import assert from "node:assert/strict";

import * as ours from "../crates/sandbox/src/worker/js/url.js";

const PIECES = ["http:", "x:", "//", "/", ".", "..", "?", "#", "&", "=", "+", "%", "%41", "%C3%A9", "@", ":", ":80", "[::1]", "a", "B", "é", " ", "\n", "\ud83d"];
const random = (below) => Math.floor(Math.random() * below);
const text = () => Array.from({ length: random(12) }, () => PIECES[random(PIECES.length)]).join("");

function check(input, base) {
  const pairs = [[input, base]];
  const query = String(new ours.URLSearchParams(pairs));
  assert.equal(query, String(new URLSearchParams(pairs)));
  assert.deepEqual([...new ours.URLSearchParams(query)], [...new URLSearchParams(query)]);
  assert.equal([...new ours.URLSearchParams(input)].length, [...new URLSearchParams(input)].length);

  let url;
  try {
    url = new ours.URL(input, base);
  } catch (error) {
    return assert.match(error.message, /^Invalid URL/);
  }
  assert.equal(new ours.URL(url.href).host, url.host);
}

const end = Date.now() + 1000 * Number(process.argv[2]);
let runs = 0;
for (; Date.now() < end; runs++) {
  const [input, base] = [text(), ["http://a/b/c?d", text()][random(2)]];
  try {
    check(input, base);
  } catch (error) {
    throw new Error(`for ${JSON.stringify([input, base])}`, { cause: error });
  }
}
process.stdout.write(`${runs} runs\n`);
