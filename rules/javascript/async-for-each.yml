dimension: reliability
severity: medium
message: "`forEach` does not wait for this function, so its errors go unhandled"
why: The caller goes on before the work is done, and a rejection reaches no `catch`. Use `for...of` with `await`, or `Promise.all` with `map`.
aka: [typescript-eslint/no-misused-promises]
words: [forEach(async]
rule: {pattern: $LIST.forEach($VISITOR)}
constraints: {VISITOR: {regex: '(?s)^async\b.*\bawait\b', not: {regex: '\bcatch\b'}}}
fix:
  safety: risky
  title: wait for the work that a loop starts
  changes: The function now waits for this work, and rejects when any of it fails.
  topic: 'forget|background|wait|block|detach'
  checks: [in-async, statement, is LIST list]
  edits: {MATCH: 'await Promise.all($LIST.map($VISITOR))'}
bad:
  - ["async function f(a) {\n  Object.keys(a).forEach(async (k) => await save(k))\n}", "async function f(a) {\n  await Promise.all(Object.keys(a).map(async (k) => await save(k)))\n}"]
good: ["items.forEach((item) => save(item))"]
