"use strict";
const assert = require("node:assert/strict");
const { EventEmitter, once } = require("node:events");
const { test } = require("node:test");
const { runInNewContext, runInThisContext } = require("node:vm");

process.env.ALMA_REPO = __dirname;
const { prepare } = require("../driver/build.cjs");
const { copyCall } = require("../driver/copy.cjs");
const { Directory } = require("../driver/directory.cjs");
const { parse, partOf } = require("../driver/names.cjs");
const { observe } = require("../driver/observe.cjs");
const { showCall } = require("../driver/show.cjs");

/** @param {unknown[]} args @returns {import("../driver/values.cjs").Call | undefined} After a trip through JSON. */
function copy(...args) {
  const known = { directory: new Directory(undefined), recipes: new WeakMap() };
  const copied = copyCall(known, false, { name: "global:Array.of" }, args);
  return copied && JSON.parse(JSON.stringify(copied.call));
}

/** @param {import("../driver/values.cjs").Call} call @returns {Promise<any[]>} */
async function rebuild(call) {
  return (await prepare(call, { effects: [], awaited: new Set() })).args;
}

/** @param {import("../driver/values.cjs").Call} call @returns {any[]} */
function paste(call) {
  const shown = showCall(call, new Set());
  return runInThisContext(`{${[...shown.setup, shown.call].join(";\n")}}`);
}

const SCALARS = [
  undefined,
  null,
  true,
  0,
  -0,
  1.5,
  1e21,
  NaN,
  -Infinity,
  2n ** 70n,
  "",
  "'\"`\n\u2028",
  "\ud800",
  "😀",
];
const OBJECTS = [new Date(5), /a\/b/giu, Buffer.of(1), Float64Array.of(0.5), new URL("http://a/?b"), Symbol.iterator];

/** @param {() => number} random @param {number} depth @returns {unknown} */
function generate(random, depth) {
  const pick = (/** @type {any[]} */ options) => options[Math.floor(random() * options.length)];
  const items = Array.from({ length: depth && pick([0, 1, 3]) }, () => generate(random, depth - 1));
  const entries = items.map((item) => /** @type {const} */ ([pick(["a", "__proto__", "1", "b c"]), item]));
  const object = () => Object.fromEntries(entries);
  const bare = Object.setPrototypeOf(object(), null);
  return pick([pick(SCALARS), pick(OBJECTS), items, new Set(items), new Map(entries), object(), bare]);
}

test("a copied value is built again, and pasted, as it was", async () => {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (let round = 0; round < 300; round++) {
    const value = generate(random, 3);
    for (const again of [await rebuild(copy(value)), paste(copy(value))]) {
      assert.deepEqual(again, [value]);
      assert.deepEqual(observe(again[0]), observe(value));
    }
  }
});

test("values that differ are observed to differ", () => {
  const values = [...SCALARS, ...OBJECTS, [], Array(1), [undefined], {}, { a: 1, b: 1 }, { b: 1, a: 1 }, new Map()];
  assert.equal(new Set(values.map((value) => JSON.stringify(observe(value)))).size, values.length);
});

test("an object that is met twice stays one object", async () => {
  const ring = { next: {} };
  ring.next = ring;
  for (const [first, [second]] of [await rebuild(copy(ring, [ring])), paste(copy(ring, [ring]))]) {
    assert.ok(first === second && first.next === first);
  }
});

test("values of another realm are copied like any other", () => {
  assert.deepEqual(copy(runInNewContext("({ a: [new Set([1])] })")), copy({ a: [new Set([1])] }));
});

test("copying runs none of a value's code, and gives up on what is too large", () => {
  const trap = () => assert.fail("it ran");
  const proxy = new Proxy({}, new Proxy({}, { get: () => trap }));
  for (const value of [Object.defineProperty({}, "a", { get: trap, enumerable: true }), proxy, Array(1e9)]) {
    assert.equal(copy(value), undefined);
  }
});

test("only the calls of a callback that is there for its effects are logged", async () => {
  const outer = [];
  const effects = [];
  const call = copy(
    (/** @type {number} */ n) => n * 2,
    (/** @type {number} */ n) => outer.push(n),
  );
  const [pure, effectful] = (await prepare(call, { effects, awaited: new Set() })).args;
  assert.deepEqual([pure(2), effectful(3)], [4, undefined]);
  assert.deepEqual(
    effects.map(({ list }) => list.items.slice(1)),
    [[{ int: "3" }]],
  );
});

test("an instance of a class of the tests keeps its fields and methods", async () => {
  class Response extends EventEmitter {
    status = 200;
    async end() {
      this.emit("end", ++this.status);
    }
  }
  const [response] = await rebuild(copy(new Response()));
  assert.deepEqual((await Promise.all([once(response, "end"), response.end()]))[0], [201]);
  assert.deepEqual(observe(response).object.fields, [["status", { int: "201" }]]);
});

test("any key can be part of a name", () => {
  for (const key of ["a.b", "a:b", "get x", "()", "%2e", "@@iterator", Symbol.iterator]) {
    const { keys, access, callsReceiver } = parse(`a:b.js:Type.${partOf(key)}`);
    assert.deepEqual([keys, access, callsReceiver], [["Type", key], undefined, false]);
  }
});
