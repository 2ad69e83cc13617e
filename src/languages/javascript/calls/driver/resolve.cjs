// Finds the file that an import means to TypeScript or a bundler, where Node alone would not.
"use strict";
const { existsSync, readFileSync, statSync } = require("fs");
const { createRequire } = require("module");
const { dirname, join, resolve } = require("path");
const { runInNewContext } = require("vm");
const { candidates } = require("./entries.cjs");

/** @type {Map<string, Record<string, any>>} */
const optionsOfFolders = new Map();

/** @param {string} config @returns {Record<string, any>} With `baseUrl` and `pathsFrom` as whole paths. */
function readOptions(config) {
  // It is JSON with comments and trailing commas, which is an expression.
  const { extends: bases = [], compilerOptions: own = {} } = runInNewContext(`(${readFileSync(config, "utf8")}\n)`);
  const inherited = [bases].flat().map((base) => {
    try {
      return readOptions(createRequire(config).resolve(base));
    } catch {
      return {};
    }
  });
  if (own.baseUrl) own.baseUrl = resolve(dirname(config), own.baseUrl);
  if (own.paths) own.pathsFrom = dirname(config);
  return Object.assign({}, ...inherited, own);
}

/** The options of the nearest `tsconfig.json` or `jsconfig.json`.
 * @param {string} path @returns {Record<string, any>} */
function compilerOptions(path) {
  const folder = dirname(path);
  if (!optionsOfFolders.has(folder)) {
    // Finding the file that it extends is an import too, and asks for these options.
    optionsOfFolders.set(folder, {});
    const config = ["tsconfig.json", "jsconfig.json"].map((name) => join(folder, name)).find(existsSync);
    optionsOfFolders.set(folder, config ? readOptions(config) : folder === path ? {} : compilerOptions(folder));
  }
  return optionsOfFolders.get(folder);
}

/** @param {string} file */
function isOwnFile(file) {
  return !file.includes("/node_modules/") && !file.startsWith(__dirname);
}

/** @param {string} specifier @param {string} importer @returns {string | undefined} */
function resolveOwn(specifier, importer) {
  const { baseUrl, paths = {}, pathsFrom } = compilerOptions(importer);
  const aliased = Object.entries(paths).flatMap(([pattern, targets]) => {
    const [before, after] = pattern.split("*");
    const fits = after === undefined ? specifier === before : specifier.startsWith(before) && specifier.endsWith(after);
    const middle = specifier.slice(before.length, specifier.length - (after?.length ?? 0));
    return fits
      ? targets.map((target) =>
          resolve(
            baseUrl ?? pathsFrom,
            target.replace("*", () => middle),
          ),
        )
      : [];
  });
  const bare = [...aliased, ...(baseUrl ? [resolve(baseUrl, specifier)] : [])];
  const places = /^[./]/.test(specifier) ? [resolve(dirname(importer), specifier)] : bare;
  return places.flatMap(candidates).find((file) => existsSync(file) && statSync(file).isFile());
}

module.exports = { compilerOptions, isOwnFile, resolveOwn };
