// Lets `import()` load TypeScript, and find files as a bundler would.
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compile } from "./compile.cjs";
import { isOwnFile, resolveOwn } from "./resolve.cjs";

/** Node remembers that a module failed, so each is loaded again under another address. */
const AGAIN = "?compiled";

/** @param {string | undefined} url @returns {string | undefined} */
function ownFile(url) {
  return url?.startsWith("file:") && isOwnFile(fileURLToPath(url)) ? fileURLToPath(url) : undefined;
}

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  const importer = ownFile(context.parentURL);
  const file = importer && !isBuiltin(specifier) && resolveOwn(specifier, importer);
  const found = file ? { url: pathToFileURL(file).href, shortCircuit: true } : await next(specifier, context);
  return ownFile(found.url) && !found.url.includes("?") ? { ...found, url: found.url + AGAIN } : found;
}

/** @type {import("node:module").LoadHook} */
export async function load(url, context, next) {
  const file = ownFile(url) ?? "";
  const asModule = (/** @type {string} */ source) => ({ format: "module", source, shortCircuit: true });
  if (/\.(m?ts|[jt]sx)$/.test(file)) return asModule(compile(file, "esm"));
  if (file.endsWith(".json")) return asModule(`export default ${readFileSync(file, "utf8")}`);
  const source = file.endsWith(".js") ? readFileSync(file, "utf8") : "";
  return /(^|;)(import|export)[\s{*]/m.test(source) ? asModule(source) : next(url, context);
}
