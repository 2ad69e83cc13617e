// Which source files, and which of their exports, a package offers to its users.
"use strict";
const { existsSync, readFileSync } = require("fs");
const { dirname, join } = require("path");

const ENDINGS = ["", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".jsx", ".tsx"];
const RE_EXPORT = /(?<=^|;)\s*export\s*(\*(?:\s*as\s+[\w$]+)?|\{[^}]*\})\s*from\s*["'](\.[^"']*)["']/gm;

/** The files that an import may mean, under the rules of Node, TypeScript or a bundler.
 * @param {string} path @returns {string[]} */
function candidates(path) {
  const stems = [path, path.replace(/\.[cm]?jsx?$/, ""), join(path, "index")];
  return stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending));
}

/** @param {unknown} value @returns {string[]} */
function strings(value) {
  if (typeof value === "string") return [value];
  return Object.values(value ?? {}).flatMap(strings);
}

class Entries {
  /** @param {string} repo @param {string[]} files */
  constructor(repo, files) {
    this.repo = repo;
    this.files = new Set(files);
    /** @type {Set<string>} The folders whose manifests were looked for. */
    this.folders = new Set();
    /** @type {Set<string>} Each `file:export`, or `file:*` for all of a file's exports. */
    this.offered = new Set();
  }

  /** @param {string} file @param {string} name */
  offers(file, name) {
    for (let folder = dirname(file); !this.folders.has(folder); folder = dirname(folder)) this.readPackage(folder);
    return this.offered.has(`${file}:*`) || this.offered.has(`${file}:${name}`);
  }

  /** @param {string} folder */
  readPackage(folder) {
    this.folders.add(folder);
    const manifest = join(this.repo, folder, "package.json");
    if (!existsSync(manifest)) return;
    const { main, module, source, exports } = JSON.parse(readFileSync(manifest, "utf8").trim());
    const entries = strings([main, module, source, exports]).filter((entry) => !/\.(json|d\.[cm]?ts)$/.test(entry));
    for (const entry of entries.length ? entries : ["index"]) {
      // What is built into one folder is written in another.
      const written = entry.replace(/^(\.\/)?((dist|build|lib|out|cjs|esm?|umd)\/)*/, "");
      const bundled = written !== entry && !written.includes("/") ? ["src", "source"] : [];
      const paths = [entry, ...["src", "source", "lib", ""].map((folder) => join(folder, written)), ...bundled];
      const file = this.find(paths.map((path) => join(folder, path)));
      if (file) this.offer(file, "*");
    }
  }

  /** @param {string[]} paths @returns {string | undefined} */
  find(paths) {
    return paths.flatMap(candidates).find((file) => this.files.has(file));
  }

  /** Re-exports are read from the text, since the tests may never load the file that makes them.
   * @param {string} file @param {string} name */
  offer(file, name) {
    if (this.offered.has(`${file}:${name}`)) return;
    this.offered.add(`${file}:${name}`);
    for (const [, list, from] of readFileSync(join(this.repo, file), "utf8").matchAll(RE_EXPORT)) {
      const target = this.find([join(dirname(file), from)]);
      for (const item of target ? list.replace(/[{}]|\/\/.*/g, "").split(",") : []) {
        const [inner, outer = inner] = item.trim().split(/\s*\bas\s+/);
        if (outer === "*") this.offer(target, name);
        else if (name === "*" || name === outer) this.offer(target, inner);
      }
    }
  }
}

module.exports = { Entries, candidates };
