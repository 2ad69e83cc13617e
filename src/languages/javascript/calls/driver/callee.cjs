// Works out which function is running, and how a user would call it. A hook knows only where it is written.
"use strict";
const { isProxy } = require("util").types;
const { RANK, nameOf } = require("./directory.cjs");
const { siteOf } = require("./hooks.cjs");
const { partOf } = require("./names.cjs");
const { chain, classOf, dataEntries, isClass, isObject, ownValue, sourceOf } = require("./reflect.cjs");

/** @typedef {import("./hooks.cjs").Frame} Frame */
/** @typedef {import("./hooks.cjs").Site} Site */
/** @typedef {{name: string, rank: number, receiver?: object, constructs?: boolean}} Callee */

/** The key under which an object has a function, as the last part of a name.
 * @param {object} object @param {Site} site @returns {string | undefined} */
function memberAt(object, site) {
  const links = chain(object).filter((link) => !ArrayBuffer.isView(link) && !(Array.isArray(link) && link.length));
  /** @param {string | symbol} key */
  const match = (key) => {
    const found = links.map((link) => Object.getOwnPropertyDescriptor(link, key)).find(Boolean) ?? {};
    // Babel moves the body of an async function out of it.
    const isMoved = key === site.label && typeof found.value === "function" && !siteOf(found.value);
    if (partOf(key) === undefined || key === "constructor") return undefined;
    if (isMoved || siteOf(found.value) === site) return partOf(key);
    const access = ["get", "set"].find((access) => siteOf(found[access]) === site);
    return access && `${access} ${partOf(key)}`;
  };
  const byLabel = match(site.label);
  if (byLabel) return byLabel;
  const holds = (/** @type {PropertyDescriptor} */ { value, get, set }) => [value, get, set].map(siteOf).includes(site);
  const keysOf = (/** @type {object} */ link) =>
    Reflect.ownKeys(link)
      .slice(0, 300)
      .filter((key) => holds(Object.getOwnPropertyDescriptor(link, key)));
  return links.flatMap(keysOf).map(match).find(Boolean);
}

/** Whether this is the first constructor to run for an object, and not that of a base class.
 * @param {Frame} frame */
function constructs({ self, site }) {
  const classes = chain(Object.getPrototypeOf(self)).map((prototype) => ownValue(prototype, "constructor"));
  const first = classes.find(siteOf);
  return siteOf(first) === site && isClass(first);
}

class Callees {
  /** @param {import("./copy.cjs").Known} known */
  constructor(known) {
    this.known = known;
    /** @type {Map<Site, Function>} The last closure that each site was seen to give out. */
    this.latest = new Map();
    /** @type {WeakMap<Function, object>} The object that a closure was given out in. */
    this.holders = new WeakMap();
  }

  /** Notes the closures in what a call gave out, and says whether there are any.
   * @param {object} product */
  noteClosures(product) {
    const isClosure = (/** @type {any} */ value) =>
      typeof value === "function" && /@alma:/.test(sourceOf(value)) && !this.known.directory.find(value);
    const members = dataEntries(product, 100)
      .map(([, value]) => value)
      .filter(isClosure);
    for (const member of members) this.holders.set(member, product);
    const closures = [...members, product].filter(isClosure);
    for (const closure of closures) this.latest.set(siteOf(closure), closure);
    return closures.length > 0;
  }

  /** @param {Frame} frame @returns {Callee | undefined} */
  find(frame) {
    const { self, site, parent } = frame;
    const { directory, recipes } = this.known;
    if (isObject(self) && ownValue(self, "Array") === undefined) {
      if (isProxy(self)) return undefined;
      if (!recipes.has(self) && constructs(frame)) {
        const listing = directory.find(classOf(self));
        return listing && { name: nameOf(listing), rank: listing.rank, constructs: true };
      }
      const method = this.method(self, site);
      if (method) return method;
    }
    if (site.isConstructor || (site.usesThis && isObject(self))) return undefined;
    const candidates = [parent?.value, this.latest.get(site)].filter((it) => siteOf(it) === site);
    for (const candidate of [...candidates, directory.functionAt(site)].filter(Boolean)) {
      const listing = directory.find(candidate);
      if (listing)
        return listing.parts.includes("prototype") ? undefined : { name: nameOf(listing), rank: listing.rank };
      if (recipes.has(candidate)) return this.onRecipe(candidate, "()");
      if (this.holders.has(candidate)) return this.method(this.holders.get(candidate), site);
    }
    return undefined;
  }

  /** @param {object} self @param {Site} site @returns {Callee | undefined} */
  method(self, site) {
    const { directory, recipes } = this.known;
    const member = memberAt(self, site);
    if (!member) return undefined;
    const owner = directory.find(self);
    if (owner) {
      // `exports.parse` has a shorter name of its own.
      const own = directory.find(ownValue(self, member));
      const isExport = own?.parts.length === 1 && `${own.where}#default` === owner.where;
      return { name: isExport ? nameOf(own) : nameOf(owner, member), rank: owner.rank };
    }
    const type = directory.find(classOf(self));
    // A function that an instance holds is more often its own part than a method for users.
    const rank = Math.max(type?.rank, Object.hasOwn(self, member) ? RANK.importers : RANK.users);
    if (type) return { name: nameOf(type, member), rank, receiver: self };
    const listing = directory.find(ownValue(self, member));
    // It was called on a module's namespace, or on a table of functions.
    if (listing && !site.usesThis) return { name: nameOf(listing), rank: listing.rank };
    if (recipes.has(self)) return { ...this.onRecipe(self, member), rank: listing?.rank ?? RANK.importers };
    return listing?.parts.at(-1) === member ? { name: nameOf(listing), rank: listing.rank, receiver: self } : undefined;
  }

  /** A method of an object that has no class is named after the function that made the object.
   * @param {object} receiver @param {string} member @returns {Callee} */
  onRecipe(receiver, member) {
    let { call } = this.known.recipes.get(receiver).steps[0];
    while (call.receiver?.made) [call] = call.receiver.made;
    return { name: `${call.function}.${member}`, rank: RANK.importers, receiver };
  }
}

module.exports = { Callees };
