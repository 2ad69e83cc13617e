// Copies a call's receiver and arguments before it runs, without running any of their code.
//
// What the project made is never copied field by field: closures and `#private` fields cannot be, and a sound
// refactor may store its fields in another way. Its recipe is written instead: the calls that made it.
"use strict";
const { types } = require("util");
const { borrow, expressionOf, prototypeSource } = require("./borrowed.cjs");
const { nameOf } = require("./directory.cjs");
const { classOf, dataEntries, isObject, isOwnInstance, ownValue, sourceOf } = require("./reflect.cjs");
const { builtIn, instance, isOfBuiltInClass, primitive } = require("./values.cjs");

/** @typedef {import("./values.cjs").Value} Value */
/** @typedef {{call: import("./values.cjs").Call, size: number, depth: number}} Copy */
/**
 * @typedef {object} Recipe
 * @property {Copy[]} steps The call that made an object, then the calls of its methods.
 * @property {number} size
 * @property {number} depth
 * @property {number} born When the first of them began.
 * @property {unknown[]} outline The object after the last of them.
 * @property {boolean} [isFull]
 */
/** @typedef {{directory: import("./directory.cjs").Directory, recipes: WeakMap<object, Recipe>}} Known */

/** In characters, roughly. */
const MAX_SIZE = 64_000;
const VALUE_SIZE = 32;
const MAX_DEPTH = 18;
const NOT_COPIED = new Error("this value cannot be copied");

/** A cheap view of an object's fields, which shows whether it was changed.
 * @param {object} object @returns {unknown[]} */
function outline(object) {
  const size = (/** @type {any} */ value) => {
    if (!isObject(value) || types.isProxy(value)) return 0;
    if (types.isMap(value) || types.isSet(value)) return value.size;
    return Array.isArray(value) || ArrayBuffer.isView(value) ? value["length"] : Object.keys(value).length;
  };
  return [size(object), ...dataEntries(object, 50).flatMap(([, value]) => [value, size(value)])];
}

/** @param {object} object @param {Recipe} recipe */
function isAsMade(object, recipe) {
  const now = outline(object);
  return now.length === recipe.outline.length && now.every((value, at) => Object.is(value, recipe.outline[at]));
}

/** @param {Function} native @returns {Value} */
function globalFunction(native) {
  const name = ownValue(native, "name");
  if (typeof name !== "string" || !/^\w+$/.test(name)) throw NOT_COPIED;
  const owner = ["Math", "JSON", "Object", "Array", "Number"].find((owner) => ownValue(globalThis[owner], name));
  if (typeof globalThis[name] === "function") return { name: `global:${name}` };
  if (owner) return { name: `global:${owner}.${name}` };
  throw NOT_COPIED;
}

class Copier {
  /** @param {Known} known @param {boolean} exact Whether to refuse an object that changed outside its recipe. */
  constructor(known, exact) {
    this.known = known;
    this.exact = exact;
    this.size = 0;
    this.level = 0;
    this.depth = 0;
    this.ids = 0;
    /** @type {Map<object | symbol, Value>} */
    this.seen = new Map();
    /** @type {Map<Value, number>} The values that were met twice. */
    this.shared = new Map();
  }

  /** @param {number} size @param {number} depth */
  spend(size, depth) {
    this.size += size;
    this.depth = Math.max(this.depth, this.level + depth);
    if (this.size > MAX_SIZE || this.depth > MAX_DEPTH) throw NOT_COPIED;
  }

  /** @type {<T>(items: Iterable<T>) => T[]} */
  take = (items) => {
    const taken = [];
    for (const item of items) this.spend(Math.sign(taken.push(item)), 0);
    return taken;
  };

  /** @type {(object: object, key: PropertyKey) => Value} */
  property = (object, key) => {
    const descriptor = Object.getOwnPropertyDescriptor(object, key);
    if (!descriptor || descriptor.get) throw NOT_COPIED;
    return this.value(descriptor.value);
  };

  /** @type {(value: any) => Value} */
  value = (value) => {
    this.spend(VALUE_SIZE + (typeof value === "string" ? value.length : 0), 1);
    if (!isObject(value) && typeof value !== "symbol") return primitive(value);
    const earlier = this.seen.get(value);
    if (earlier?.name) return earlier;
    if (earlier) return { ref: this.shared.get(earlier) ?? this.shared.set(earlier, ++this.ids).get(earlier) };
    const copy = {};
    this.seen.set(value, copy);
    this.level++;
    Object.assign(copy, this.firstCopy(value));
    this.level--;
    return copy;
  };

  /** @param {any} value @returns {Value} */
  firstCopy(value) {
    const listing = this.known.directory.find(value);
    if (listing && (typeof value !== "object" || !isData(value))) return { name: nameOf(listing) };
    if (typeof value === "symbol") return primitive(value);
    const recipe = this.known.recipes.get(value);
    if (recipe) {
      if (this.exact && !isAsMade(value, recipe)) throw NOT_COPIED;
      this.spend(recipe.size, recipe.depth);
      return { made: recipe.steps.map(({ call }) => call) };
    }
    if (types.isProxy(value) || isOwnInstance(value)) throw NOT_COPIED;
    if (typeof value === "function") return this.callback(value);
    const copy = isOfBuiltInClass(value) && builtIn(value, this);
    if (copy) return copy;
    /** @type {() => [string, Value][]} */
    const fields = () => this.take(Object.keys(value)).map((key) => [key, this.property(value, key)]);
    const name = ownValue(classOf(value) ?? {}, "name");
    if (types.isNativeError(value)) {
      const error = instance(isOfBuiltInClass(value) ? name : "Error", this.value(ownValue(value, "message")));
      return { object: { ...error.object, fields: fields() } };
    }
    const methods = prototypeSource(value);
    if (!methods || !/^\w+$/.test(name ?? "")) throw NOT_COPIED;
    return { object: { class: `tests:${name}`, args: [this.borrow(methods)], fields: fields() } };
  }

  /** @param {Function} callback @returns {Value} */
  callback(callback) {
    if (ownValue(callback, "_isMockFunction") || ownValue(callback, "isSinonProxy")) {
      const implementation = ownValue(callback, "getMockImplementation")?.call(callback);
      return implementation ? this.firstCopy(implementation) : { stub: ++this.ids };
    }
    if (sourceOf(callback).endsWith("{ [native code] }")) return globalFunction(callback);
    return this.borrow(expressionOf(callback));
  }

  /** @param {string} source @returns {Value} */
  borrow(source) {
    // The project's own code must come from the tree that is being tried.
    if (/@alma:|\p{Surrogate}/u.test(source)) throw NOT_COPIED;
    this.spend(source.length, 1);
    return borrow(source, this.known.directory.exported);
  }
}

/** Whether a module's value is better copied, so that it can be varied. An empty one may be a sentinel.
 * @param {object} value */
function isData(value) {
  if (types.isProxy(value) || !isOfBuiltInClass(value)) return false;
  const entries = dataEntries(value, 100);
  return entries.length > 0 && entries.length < 100 && entries.every(([, item]) => typeof item !== "function");
}

/** @param {Known} known @param {boolean} exact
 * @param {{name: string, receiver?: object}} callee @param {ArrayLike<any>} args @returns {Copy | undefined} */
function copyCall(known, exact, { name, receiver }, args) {
  const copier = new Copier(known, exact);
  try {
    const call = { function: name, receiver: receiver && copier.value(receiver), args: Array.from(args, copier.value) };
    for (const [copy, id] of copier.shared) {
      const value = { ...copy };
      for (const key of Object.keys(copy)) delete copy[key];
      copy.shared = { id, value };
    }
    return { call, size: copier.size + VALUE_SIZE, depth: copier.depth };
  } catch (error) {
    if (error === NOT_COPIED) return undefined;
    throw error;
  }
}

module.exports = { copyCall, isAsMade, outline };
