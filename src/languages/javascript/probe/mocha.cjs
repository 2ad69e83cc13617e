// A Mocha reporter that reports each test, and prints only failures and totals.
"use strict";
const { addTest, ownPath, running, selection } = require("./report.cjs");

/** Mocha has its own `titlePath` only from version 4. @param {any} test @returns {string[]} */
function titles(test) {
  return test.titlePath?.() ?? (test.parent ? [...titles(test.parent), test.title] : []);
}

/** @param {import("events").EventEmitter & {suite: any}} runner */
module.exports = function Reporter(runner) {
  if (selection) {
    const skipped = new Set(selection.skipped_files);
    const isWanted = ({ file }) => !skipped.has(ownPath(file) ?? "");
    runner.suite.suites = runner.suite.suites.filter(isWanted);
    runner.suite.tests = runner.suite.tests.filter(isWanted);
  }
  let [passes, failures] = [0, 0];
  runner.on("suite", (suite) => (running.file = suite.file));
  runner.on("pass", (test) => {
    passes += 1;
    addTest(test.file, titles(test), "passed");
  });
  runner.on("pending", (test) => addTest(test.file, titles(test), "skipped"));
  runner.on("fail", (test, error) => {
    failures += 1;
    addTest(test.file ?? running.file, titles(test), "failed", error?.message);
    console.log(`failed: ${titles(test).join(" ")}\n${error?.stack}`);
  });
  runner.on("end", () => console.log(`${passes} passing, ${failures} failing`));
};
