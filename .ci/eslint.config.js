import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { files: ["examples/chat-host/web/**", "examples/chat-host/tests/**"], languageOptions: { globals: globals.browser } },
  { files: ["**/tests/**", "benches/**", "fuzz/**"], languageOptions: { globals: globals.node } },
];
