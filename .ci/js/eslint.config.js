// The rules for all of usher's own JavaScript. Paths count from the project's root, where `check` runs ESLint.

import js from "@eslint/js";
import globals from "globals";

export default [
  {ignores: ["**/*.min.js", ".tools/", "dist/"]},
  js.configs.recommended,
  {
    languageOptions: {globals: {...globals.browser, uPlot: "readonly"}},
    linterOptions: {reportUnusedDisableDirectives: "error"},
    rules: {
      "curly": "error",
      "eqeqeq": "error",
      "no-console": "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
