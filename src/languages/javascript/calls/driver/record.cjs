// Starts the recorder in a process of the tests.
"use strict";
const { mkdirSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { join, relative } = require("path");
const vm = require("vm");
const { threadId } = require("worker_threads");
const { Directory } = require("./directory.cjs");
const { Entries } = require("./entries.cjs");
const { expose, install } = require("./hooks.cjs");
const { Recorder } = require("./recorder.cjs");

/** They would object to the hooks, and keep the tests that follow them from running. */
const CHECKERS = /\/node_modules\/(eslint|(ts-|semi)?standard|xo|jshint|tslint|prettier|@biomejs|oxlint|tsd)\//;

/** @param {string} request The file that says what to record. @param {string} main The process's own script. */
function record(request, main) {
  if (CHECKERS.test(main)) process.exit(0);
  const { files, watch } = JSON.parse(readFileSync(request, "utf8"));
  const repo = realpathSync(process.env.ALMA_REPO);
  const calls = join(process.env.ALMA_OUT, "calls");
  const here = relative(repo, process.cwd());
  const command = [process.execPath, join(__dirname, "serve.cjs")];
  const driver = JSON.stringify({
    driver: { command, folder: here && !here.startsWith("..") ? here : ".", context: null },
  });
  const file = join(calls, `node-${process.pid}-${threadId}-${process.hrtime.bigint()}.ndjson`);
  /** @type {number | undefined} */
  let descriptor;
  // Each line is written at once, since runners kill their workers.
  const write = (/** @type {string} */ line) => {
    if (descriptor === undefined) {
      mkdirSync(calls, { recursive: true });
      descriptor = openSync(file, "a");
      writeSync(descriptor, `${driver}\n`);
    }
    writeSync(descriptor, `${line}\n`);
  };
  install(watch, new Recorder(new Directory(new Entries(repo, files)), write));

  // Jest and jsdom run the tests in a context of their own.
  const { createContext } = vm;
  vm.createContext = (...given) => {
    const context = createContext(...given);
    if (Object.isExtensible(context)) expose(context);
    return context;
  };
}

module.exports = { record };
