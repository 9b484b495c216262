// The built-in page, joined as `page/mod.rs` joins it.
import { readFileSync } from "node:fs";

const read = (name) => readFileSync(new URL(`../../../mcp-runtime/src/features/apps/page/${name}`, import.meta.url), "utf8");

export async function builtInPage() {
  const pieces = read("mod.rs").match(/concat!\((.*?)\n\);/s)[1].matchAll(/(include_str!\()?(".*")/g);
  return { text: [...pieces].map(([, isFile, literal]) => (isFile ? read(JSON.parse(literal)) : JSON.parse(literal))).join("") };
}
