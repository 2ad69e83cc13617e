"use strict";
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { dirname, join } = require("node:path");
const { test } = require("node:test");
const { Entries } = require("../driver/entries.cjs");

const TOOLS = join(__dirname, "../../../../../.tools/node_modules");

/** @param {Record<string, string>} files @returns {string} A folder that holds them until the tests end. */
function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "alma-driver-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** @param {Record<string, string>} files @param {object[]} requests @param {string} [compiler] @returns {any[]} */
function serve(files, requests, compiler) {
  const folder = folderOf({
    ...files,
    "node_modules/.keep": "",
    "batch.json": JSON.stringify({ watch: [], seed: 1, seconds: 1 }),
    "requests.ndjson": requests.map((request) => JSON.stringify({ args: [], show: true, ...request })).join("\n"),
  });
  if (compiler) symlinkSync(join(TOOLS, compiler), join(folder, "node_modules", compiler));
  const env = { PATH: "", TMPDIR: folder, ALMA_REPO: folder, ALMA_IN: folder, ALMA_OUT: folder };
  execFileSync(process.execPath, [join(__dirname, "../driver/serve.cjs")], { env, cwd: folder });
  return readFileSync(join(folder, "replies.ndjson"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Calls each function in turn. @param {Record<string, string>} functions @param {object} [extra] */
function callEach(functions, extra) {
  const source = Object.entries(functions).map(([name, code]) => `export const ${name} = ${code};\n`);
  const requests = Object.keys(functions).map((name) => ({ function: `a.mjs:${name}`, ...extra }));
  return serve({ "a.mjs": source.join("") }, requests);
}

/** @param {any} reply */
const outcome = (reply) => reply.lost ?? reply.shown?.result ?? reply.unmade;

test("a call that hangs, exits or overflows costs only itself", () => {
  const replies = callEach({
    loops: "() => { for (;;); }",
    first: "() => 1",
    loopsLater: "async () => { for (;;) await 0; }",
    exits: "() => process.exit(0)",
    recurses: "() => recurses() + 1",
    lingers: "() => { const { port1 } = new MessageChannel(); port1.on('message', () => {}); return 2; }",
    last: "() => 3",
  });
  assert.deepEqual(replies.map(outcome), ["timeout", "1", "timeout", "exited", "stack", "2", "3"]);
});

test("promises, generators, timers and errors are followed to their end", () => {
  const replies = callEach({
    sleeps: "async () => { await new Promise((done) => setTimeout(done, 3600_000)); return new Date(); }",
    reads: "async () => (await (await import('fs/promises')).readFile('a.mjs', 'utf8')).slice(0, 6)",
    yields: "async function* () { yield 1; throw new RangeError(); }",
    never: "() => new Promise(() => setInterval(() => {}, 1))",
    rejects: "() => Promise.reject(new SyntaxError('no'))",
  });
  assert.deepEqual(replies.map(outcome), [
    "2031-03-04T13:00:00.000Z",
    "'export'",
    "yields [ 1 ], then raises RangeError",
    "a promise that never settles",
    "a promise rejected with SyntaxError: no",
  ]);
});

test("output, callbacks, arguments and random draws are reported", () => {
  const args = [{ list: { kind: "Array", items: [] } }, { stub: 1 }];
  const [reply] = callEach(
    { all: "(list, done) => { console.error('a'); list.push(Math.random() < 1); setTimeout(done, 5, 'b'); }" },
    { args },
  );
  assert.deepEqual(
    [reply.printed, reply.after[0].list.items, reply.effects[0].list.items, reply.random],
    ["a\n", [{ bool: true }], [{ stub: 1 }, { text: "b" }], true],
  );
});

test("random numbers repeat, whatever their source", () => {
  const draws =
    "c.randomBytes(4), c.randomUUID(), c.randomInt(5, 1e9), c.webcrypto.getRandomValues(new Uint32Array(1))";
  const code = `async () => { const c = await import("crypto"); return [Math.random(), ${draws}]; }`;
  const [first, second] = callEach({ first: code, second: code });
  assert.deepEqual([first.random, first.result.list.items.length, first.result], [true, 5, second.result]);
});

test("only the fields that tests, documents or declarations name are part of an instance", () => {
  const files = {
    "a.mjs":
      "class Queue { size = 1; first = 2; last = 3; heap = []; constructor() { '@alma:1:0:c::a.mjs'; } }\nexport const make = () => new Queue();",
    "test/a.js": "queue.size",
    "README.md": "It has `first`, and uses a heap.",
    "a.d.ts": "last?: number",
  };
  const [{ result }] = serve(files, [{ function: "a.mjs:make" }]);
  assert.deepEqual(Object.keys(Object.fromEntries(result.object.fields)), ["first", "last", "size"]);
});

test("a shared result shows in the second call, and is put back", () => {
  const functions = { shares: "() => shares.list ??= [1]", copies: "() => [1]", later: "() => shares.list.length" };
  const [shares, copies, later] = callEach(functions, { again: true });
  assert.deepEqual([shares.shown.again, copies.shown.again, outcome(later)], ["[ 1, 'changed' ]", "[ 1 ]", "1"]);
});

test("modules keep their state until a call wants them fresh", () => {
  const requests = [false, false, true].map((fresh) => ({ function: "a.mjs:count", fresh }));
  const missing = [{ function: "a.mjs:gone" }, { function: "b.mjs:count" }];
  const replies = serve({ "a.mjs": "let n = 0; export const count = () => ++n;" }, [...requests, ...missing]);
  assert.deepEqual(replies.map(outcome).slice(0, 3), ["1", "2", "1"]);
  assert.ok(replies.slice(3).every((reply) => /is not there/.test(reply.unmade)));
});

for (const compiler of ["esbuild", "typescript"]) {
  for (const [kind, top] of [
    ["CommonJS", "1"],
    ["an ES module", "await Promise.resolve(1)"],
  ]) {
    test(`${compiler} loads TypeScript as ${kind}`, () => {
      const files = {
        "tsconfig.json": '{ "extends": "./base", /* a comment */ }',
        "base.json": '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
        "src/a.ts": `import { Size } from "@/sizes"; import { two } from "./b.js"; const one: number = ${top};
          export const sum = () => one + two + Size.Large + new URL(import.meta.url).pathname.slice(-4);`,
        "src/b.ts": "export const two = 2 as const;",
        "src/sizes/index.ts": "export enum Size { Large = 4 }",
      };
      assert.equal(outcome(serve(files, [{ function: "src/a.ts:sum" }], compiler)[0]), "'7a.ts'");
    });
  }
}

test("a package offers what its entry point re-exports, traced from the built file to the source", () => {
  const files = {
    "p/package.json": '{ "exports": { "types": "./dist/index.d.ts", "import": "./dist/esm/index.mjs" } }',
    "p/src/index.ts": 'export * from "./all.js";\nexport { a as b } from "./some";',
    "p/src/all.ts": "",
    "p/src/some/index.ts": "",
    "p/src/none.ts": "",
  };
  const entries = new Entries(folderOf(files), Object.keys(files));
  const asked = [
    ["all.ts", "x"],
    ["some/index.ts", "a"],
    ["some/index.ts", "b"],
    ["none.ts", "x"],
  ];
  assert.deepEqual(
    asked.map(([file, name]) => entries.offers(`p/src/${file}`, name)),
    [true, true, false, false],
  );
});
