// Loads the project's modules, and finds in them what a name means.
"use strict";
const { existsSync, realpathSync } = require("fs");
const Module = /** @type {typeof import("module") & Record<string, any>} */ (require("module"));
const { join } = require("path");
const { pathToFileURL } = require("url");
const { isModuleNamespaceObject } = require("util").types;
const { compile } = require("./compile.cjs");
const { state } = require("./hooks.cjs");
const { parse } = require("./names.cjs");
const { isOwnFile, resolveOwn } = require("./resolve.cjs");

const REPO = realpathSync(process.env.ALMA_REPO);
const NEEDS_COMPILING = /\.([cm]?ts|[jt]sx)$/;

/** @typedef {{exports?: any, isCommonJs?: boolean, error?: unknown}} Loaded */

/** @type {Map<string, Loaded>} */
const modules = new Map();

function compileOnRequire() {
  const { _resolveFilename: resolveFilename, _extensions: loaders } = Module;
  const loadScript = loaders[".js"];
  Module._resolveFilename = (
    /** @type {string} */ name,
    /** @type {NodeJS.Module} */ parent,
    /** @type {any[]} */ ...rest
  ) => {
    const isOwn = parent?.filename && isOwnFile(parent.filename) && !Module.isBuiltin(name);
    return (isOwn && resolveOwn(name, parent.filename)) || resolveFilename.call(Module, name, parent, ...rest);
  };
  for (const ending of [".js", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"]) {
    loaders[ending] = (/** @type {any} */ module, /** @type {string} */ file) =>
      isOwnFile(file) || NEEDS_COMPILING.test(file)
        ? module._compile(compile(file, "cjs"), file)
        : loadScript(module, file);
  }
}

/** @param {() => void} work @returns {() => void} */
function once(work) {
  let isDone = false;
  return () => void (isDone || ((isDone = true), work()));
}

/** From the plainest way to load a file to the dearest. Test runners allow much that Node does not.
 * @type {{setUp?: () => void, load: (path: string) => any}[]} */
const WAYS = [
  { load: (path) => import(pathToFileURL(path).href) },
  { setUp: once(compileOnRequire), load: (path) => require(path) },
  {
    setUp: once(() => Module.register(pathToFileURL(join(__dirname, "import-hooks.mjs")))),
    load: (path) => import(pathToFileURL(path).href),
  },
];

/** Once a way has worked, it is tried first, so that no module is loaded twice. */
let way = 0;

/** @param {string} file @returns {Promise<Loaded>} */
async function loadFile(file) {
  const path = join(REPO, file);
  if (!existsSync(path)) return { error: new Error(`${file} is not there`) };
  let error;
  for (const index of new Set([way, 0, 1, 2])) {
    if (index === 0 && NEEDS_COMPILING.test(file)) continue;
    try {
      WAYS[index].setUp?.();
      const loaded = WAYS[index].load(path);
      const exports = index === 1 ? loaded : await loaded;
      way = index;
      const required = require.cache[path]?.exports;
      const wasModule = isModuleNamespaceObject(required) || (index === 1 && required.__esModule);
      return required === undefined || wasModule ? { exports } : { exports: required, isCommonJs: true };
    } catch (thrown) {
      error ??= thrown;
    }
  }
  return { error };
}

/** @param {string[]} names @returns {string[]} The files that they need and that are not loaded yet. */
function missingFiles(names) {
  const files = new Set(names.map((name) => parse(name).file));
  return [...files].filter((file) => file !== "global" && !modules.has(file));
}

/** @param {string[]} files */
async function load(files) {
  for (const file of files) modules.set(file, await loadFile(file));
}

/** @param {string} file */
function isCommonJs(file) {
  return Boolean(modules.get(file)?.isCommonJs);
}

/** @param {ReturnType<parse>} name @returns {object} An object that has the name's first key. */
function rootOf({ file, root, keys: [first] }) {
  if (file === "global") return globalThis;
  const { exports, error } = modules.get(file);
  if (error) throw error;
  if (root === "default") return { [first]: isCommonJs(file) ? exports : exports.default };
  if (root !== "local") return exports;
  const scopes = state.modules.get(file)?.scopes ?? [];
  const table = scopes.flatMap(({ locals, exports }) => [locals, exports]).find((it) => Object.hasOwn(it, first));
  return table ? { [first]: table[String(first)]() } : {};
}

/** @param {string} name @returns {{owner: any, key: string | symbol, readonly value: any}} */
function lookUp(name) {
  const parsed = parse(name);
  const key = parsed.keys.at(-1);
  const owner = parsed.keys.slice(0, -1).reduce((owner, key) => owner?.[key], rootOf(parsed));
  if (!(key in Object(owner))) throw new Error(`${name} is not there`);
  return {
    owner,
    key,
    get value() {
      return owner[key];
    },
  };
}

module.exports = { isCommonJs, load, lookUp, missingFiles, modules };
