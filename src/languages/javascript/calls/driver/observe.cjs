// Writes down what a user can see of a result, for comparison with that of the other tree.
"use strict";
const { createHash } = require("crypto");
const { types } = require("util");
const { siteOf, state } = require("./hooks.cjs");
const { isKnownField } = require("./interface.cjs");
const { chain, classOf, isObject, isOwnInstance, isOwnPrototype, isPlain, isPrivateName } = require("./reflect.cjs");
const { builtIn, enumerableKeys, isOfBuiltInClass, opaque, primitive } = require("./values.cjs");

/** @typedef {import("./values.cjs").Value} Value */

const MAX_VALUES = 5000;
const MAX_DEPTH = 16;
const MAX_TEXT = 20_000;
const MAX_ITEMS = 200;
/** Getters may make new objects without end, so only those near the top are read. */
const MAX_GETTER_DEPTH = 3;

/** @type {WeakSet<object>} The prototypes that stand in for the tests' own classes. */
const standIns = new WeakSet();

/** The items that an iterator gave. */
class Drained {
  /** @param {unknown[]} items @param {string} [ending] */
  constructor(items, ending) {
    this.items = items;
    this.ending = ending;
  }
}

/** @param {any} error */
function errorClass(error) {
  return isObject(error) ? (classOf(error)?.name ?? "Object") : typeof error;
}

/** Whether an error is the complaint of the language or of a library about a wrong type.
 * @param {any} error */
function isMisuse(error) {
  return errorClass(error) === "TypeError" && error !== state.thrown && error.code !== "ERR_INVALID_URL";
}

/** Runs an iterator, and gives any other value back.
 * @param {any} value @returns {Promise<any>} */
async function drain(value) {
  const isIterator = isObject(value) && typeof value["next"] === "function";
  if (!isIterator || !(Symbol.iterator in value || Symbol.asyncIterator in value)) return value;
  const items = [];
  try {
    for await (const item of /** @type {Iterable<any>} */ (value)) if (items.push(item) === MAX_ITEMS) break;
  } catch (error) {
    return new Drained(items, `raises ${errorClass(error)}`);
  }
  return new Drained(items);
}

class Observer {
  room = MAX_VALUES;
  /** @type {object[]} */
  path = [];

  /** @type {<T>(items: Iterable<T>) => T[]} */
  take = (items) => {
    const taken = [];
    for (const item of items) if (taken.push(item) > this.room) break;
    return taken;
  };

  /** @type {(object: any, key: PropertyKey) => Value} */
  property = (object, key) => this.attempt(() => object[key]);

  /** @param {() => unknown} read @returns {Value} */
  attempt(read) {
    const depth = this.path.length;
    try {
      return this.value(read());
    } catch (error) {
      this.path.length = depth;
      return { atom: `raises ${errorClass(error)}` };
    }
  }

  /** @type {(value: any) => Value} */
  value = (value) => {
    if (--this.room < 0 || this.path.length >= MAX_DEPTH) return { atom: "..." };
    if (typeof value === "string" && value.length > MAX_TEXT) {
      const digest = createHash("sha256").update(value, "utf16le").digest("hex").slice(0, 16);
      return opaque("", `a string of ${value.length} characters with digest ${digest}`);
    }
    if (!isObject(value)) return primitive(value);
    if (typeof value === "function") return { atom: "function" };
    if (this.path.includes(value)) return { ref: 0 };
    this.path.push(value);
    const seen = this.object(value);
    this.path.pop();
    return seen;
  };

  /** @param {any} object @returns {Value} */
  object(object) {
    if (object instanceof Drained) {
      const ending = object.ending ? [{ atom: object.ending }] : [];
      return { list: { kind: "iterator", items: [...object.items.map(this.value), ...ending] } };
    }
    // An object with methods is an instance in all but name.
    const hasMethods = isPlain(object) && this.take(enumerableKeys(object)).some((key) => siteOf(own(object, key)));
    const inherited = hasMethods ? undefined : builtIn(object, this);
    if (inherited && isOfBuiltInClass(object)) return inherited;
    const fields = this.fields(object, Boolean(inherited)).sort(([a], [b]) => (a < b ? -1 : 1));
    // A class may move to another file, so that is no part of its name here.
    return { object: { class: `:${classOf(object)?.name ?? "Object"}`, args: inherited ? [inherited] : [], fields } };
  }

  /** @param {any} object @param {boolean} isCollection @returns {[string, Value][]} */
  fields(object, isCollection) {
    const isError = types.isNativeError(object) || object instanceof Error;
    const isForeign = !isError && !isPlain(object) && !isOwnInstance(object) && hasForeignMethods(object);
    const hasInternals = !isError && (isPlain(object) || isOwnInstance(object));
    const isShown = (/** @type {string} */ key) =>
      /^\d+$/.test(key) ? !isCollection : !hasInternals || isKnownField(key);
    const keys = isForeign ? [] : Object.keys(object).filter(isShown);
    if (isError && !isMisuse(object)) keys.push("message");
    /** @type {[string, Value][]} */
    const views = [];
    if (this.path.length <= MAX_GETTER_DEPTH) {
      const prototypes = chain(Object.getPrototypeOf(object)).filter(isOwnPrototype);
      const members = prototypes.flatMap((prototype) => Object.entries(Object.getOwnPropertyDescriptors(prototype)));
      keys.push(...members.filter(([, { get }]) => siteOf(get) && !siteOf(get).isPrivate).map(([key]) => key));
      for (const view of ["toString", "toJSON"].filter((view) => siteOf(object[view]))) {
        views.push([`${view}()`, this.attempt(() => object[view]())]);
      }
      if (siteOf(object[Symbol.iterator]) && !("next" in object))
        views.push(["[...]", this.attempt(() => first(object))]);
    }
    const shown = this.take(new Set(keys))
      .filter((key) => key !== "stack" && !isPrivateName(key))
      .sort();
    return [...shown.map((key) => /** @type {[string, Value]} */ ([key, this.property(object, key)])), ...views];
  }
}

/** @param {object} object @param {PropertyKey} key */
function own(object, key) {
  const { value, get } = Object.getOwnPropertyDescriptor(object, key) ?? {};
  return value ?? get;
}

/** What a library's object holds, a stream's or a timer's for one, is its own affair.
 * @param {object} object */
function hasForeignMethods(object) {
  const prototype = Object.getPrototypeOf(object);
  return !standIns.has(prototype) && chain(prototype).some((link) => Reflect.ownKeys(link).length > 1);
}

/** @param {Iterable<unknown>} items */
function first(items) {
  const taken = [];
  for (const item of items) if (taken.push(item) === MAX_ITEMS) break;
  return taken;
}

/** @param {unknown} value @returns {Value} */
function observe(value) {
  return new Observer().attempt(() => value);
}

/** A receiver or an argument, after the call. The depths of an instance show in what its methods return.
 * @param {unknown} value @returns {Value} */
function observeGiven(value) {
  if (!isObject(value)) return { atom: "" };
  return Object.assign(new Observer(), isOwnInstance(value) && { room: MAX_VALUES / 10 }).attempt(() => value);
}

module.exports = { Drained, drain, errorClass, isMisuse, observe, observeGiven, standIns };
