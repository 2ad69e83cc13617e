// The name of each value that a loaded module leads to.
"use strict";
const { isProxy } = require("util").types;
const { siteOf } = require("./hooks.cjs");
const { isVariable, partOf } = require("./names.cjs");
const { dataEntries, isClass, isObject, isOwnInstance, isPlain, ownValue } = require("./reflect.cjs");

/** @typedef {import("./hooks.cjs").Module} Module */
/** @typedef {import("./hooks.cjs").Site} Site */
/** @typedef {{where: string, parts: string[], rank: number}} Listing */

/** Who can reach a value. It is listed under the name of the lowest rank. */
const RANK = { users: 0, importers: 1, module: 2 };
const MAX_DEPTH = 4;
const MAX_KEYS = 1000;
const MAX_VALUES = 5000;

/** @param {() => any} getter */
function read(getter) {
  try {
    return getter();
  } catch {
    // A type, or a variable that is not set yet.
    return undefined;
  }
}

/** @param {Listing} listing @param {...string} more */
function nameOf({ where, parts }, ...more) {
  return `${where}:${[...parts, ...more].join(".")}`;
}

class Directory {
  /** @param {import("./entries.cjs").Entries} entries */
  constructor(entries) {
    this.entries = entries;
    /** @type {Module[]} Loaded, and not yet listed. */
    this.pending = [];
    /** @type {WeakMap<object, Listing>} */
    this.objects = new WeakMap();
    /** @type {Map<symbol, Listing>} */
    this.symbols = new Map();
    /** @type {Map<Site | string, Function>} By `file:name` where a compiler moved the body elsewhere. */
    this.functions = new Map();
    /** @type {Map<string, string>} The whole name of each exported function. */
    this.exported = new Map();
  }

  /** @param {any} value @returns {Listing | undefined} */
  find(value) {
    this.update();
    return (typeof value === "symbol" ? this.symbols : this.objects).get(value);
  }

  /** @param {Site} site @returns {Function | undefined} */
  functionAt(site) {
    this.update();
    return this.functions.get(site) ?? this.functions.get(`${site.file}:${site.label}`);
  }

  update() {
    while (this.pending.length) this.list(this.pending.shift());
  }

  /** @param {Module} module */
  list({ file, scopes }) {
    /** @type {[any, Listing][]} */
    const queue = [];
    const rank = (/** @type {string} */ name) => (this.entries.offers(file, name) ? RANK.users : RANK.importers);
    for (const { exports, commonjs } of scopes) {
      const roots = Object.entries(exports).map(([name, getter]) => [name, read(getter)]);
      const whole = commonjs && read(commonjs);
      if (isObject(whole)) {
        const isNamespace = !isProxy(whole) && (isPlain(whole) || (typeof whole === "function" && !isClass(whole)));
        if (isNamespace) roots.push(...dataEntries(whole, MAX_KEYS).filter(([, value]) => value !== whole));
        roots.push(["", whole]);
      }
      for (const [name, value] of roots) {
        const isDefault = name === "" || (name === "default" && !commonjs);
        const written =
          typeof value === "function" && /^\w+$/.exec(ownValue(value, "name"))?.[0].replace(/^default$/, "");
        const label = written || file.replace(/^.*\/|\..*$/g, "").replace(/\W|^\d/g, "_");
        const parts = [isDefault ? label : partOf(name)];
        queue.push([value, { where: isDefault ? `${file}#default` : file, parts, rank: rank(name || "default") }]);
      }
    }
    this.walk(file, queue);
    const locals = scopes.flatMap(({ locals }) => Object.entries(locals));
    const where = `${file}#local`;
    this.walk(
      file,
      locals.map(([name, getter]) => [read(getter), { where, parts: [name], rank: RANK.module }]),
    );
  }

  /** @param {string} file @param {[any, Listing][]} queue */
  walk(file, queue) {
    for (const [value, found] of queue) {
      if (!isObject(value) && typeof value !== "symbol") continue;
      const table = /** @type {Map<any, Listing>} */ (typeof value === "symbol" ? this.symbols : this.objects);
      const old = table.get(value);
      if (old?.rank <= found.rank) continue;
      const isShorter = old && !old.where.endsWith("#local") && old.parts.length < found.parts.length;
      const listing = isShorter ? { ...old, rank: found.rank } : found;
      table.set(value, listing);
      if (typeof value === "function") this.functions.set(siteOf(value) ?? `${file}:${listing.parts.at(-1)}`, value);
      const isExport = listing.parts.length === 1 && listing.rank < RANK.module && siteOf(value);
      if (isExport && isVariable(listing.parts[0])) this.exported.set(listing.parts[0], nameOf(listing));
      if (!isObject(value) || isProxy(value) || listing.parts.length >= MAX_DEPTH) continue;
      if (queue.length > MAX_VALUES) continue;
      for (const [key, member] of members(value)) {
        if (key !== "constructor" && (typeof member === "symbol" || isObject(member))) {
          queue.push([member, { ...listing, parts: [...listing.parts, partOf(key)] }]);
        }
      }
    }
  }
}

/** @param {object} value @returns {[string, any][]} */
function members(value) {
  if (Array.isArray(value)) return dataEntries(value, 50);
  const isOpen = typeof value === "function" || isPlain(value) || isOwnInstance(value);
  return isOpen
    ? Object.getOwnPropertyNames(value)
        .slice(0, MAX_KEYS)
        .map((key) => [key, ownValue(value, key)])
    : [];
}

module.exports = { Directory, RANK, nameOf };
