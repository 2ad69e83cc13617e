dimension: performance
severity: low
message: "`$NAME` never changes, and is built again on every call"
why: The table holds only constants and is only read, yet it was rebuilt on every call. It is now built once.
words: ["= {", "= [", new Set, new Map]
rule:
  kind: variable_declarator
  not: {has: {field: name, precedes: {regex: '^:'}}}
  all: [{has: {field: name, kind: identifier, pattern: $NAME}}, {has: {field: value, pattern: $TABLE, any: [{kind: object}, {kind: array}, {kind: new_expression}]}}]
checks: [in-function, read-only-table]
fix: {safety: risky, title: build constant tables once, checks: [hoist-table]}
bad:
  - - "function size(unit) {\n  const sizes = { b: 1, kb: 1e3, mb: 1e6 };\n  return sizes[unit];\n}"
    - "const SIZE_SIZES = { b: 1, kb: 1e3, mb: 1e6 };\n\nfunction size(unit) {\n  return SIZE_SIZES[unit];\n}"
good: ["function f(k) { const n = { a: 0, b: 0, c: 0 }; n[k]++; return n[k] }", "function f() { const n = [1, 2, 3]; n.push(4) }"]
programs: |
  «'use strict'¦show(f, 0)»
  globalThis.level = 0
  function f(k) {
    const table = «[3, 1, 2]¦{ 0: 'a', 1: 'b', 2: 'c' }¦[level, 1, 2]¦[new Set(), new Set(), new Set()]¦new Set([0, 1, 2])»
    «note(0)¦table[0]++¦;[table[1]] = [k]¦delete table[k]¦table['pop']()¦table.length = k¦table[0].add(k)¦table.forEach((x, i, all) => all[i]++)¦;({ a: table[1] } = { a: k })¦note({ table }).table[1] = k»
    return [«table[k]¦table.includes(k)¦table.has(k)¦table.join()», table[0], table[1]]
  }
  for (const k of [2, 1, 0]) show(f, k), globalThis.level++
