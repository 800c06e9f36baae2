import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["internal/server/web/dist"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["internal/host/browser/*.js"], languageOptions: { globals: globals.browser, sourceType: "script" } },
];
