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
