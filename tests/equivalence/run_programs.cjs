// Runs each program of programs.json, and prints its number and what it did.
"use strict";

const { readFileSync } = require("node:fs");
const { inspect } = require("node:util");

/** @type {string[]} */
const log = [];

/** @param {unknown} value */
function note(value) {
  log.push(inspect(value, { depth: 6 }));
  return value;
}

/**
 * @param {(...values: unknown[]) => unknown} run
 * @param {unknown[]} values
 */
function show(run, ...values) {
  try {
    note(run(...values));
  } catch (error) {
    note(error instanceof Error ? error.name : error);
  }
}

/** @type {string[]} */
const programs = JSON.parse(readFileSync("programs.json", "utf8"));
programs.forEach((program, number) => {
  log.length = 0;
  try {
    new Function("note", "show", program)(note, show);
    console.log(number, JSON.stringify(log));
  } catch {
    console.log(number, "invalid");
  }
});
