import { createRequire } from "node:module";

// `make lint` installs these into .tools.
const tool = createRequire(new URL(".tools/", import.meta.url));

export default [
  { ignores: ["fixtures/", "target/", ".tools/"] },
  tool("@eslint/js").configs.recommended,
  { languageOptions: { globals: tool("globals").node } },
];
