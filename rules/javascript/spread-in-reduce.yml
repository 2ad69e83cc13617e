dimension: performance
severity: medium
message: The result so far is copied for each item, which takes quadratic time
why: Spreading the accumulator copies every earlier entry at each step. Adding to it in place gives the same object in linear time.
aka: [lint/performance/noAccumulatingSpread]
words: ["..."]
rule:
  kind: object
  pattern: {context: "x = { ...$ALL, $ENTRY }", selector: object}
  inside:
    stopBy: {kind: arrow_function}
    kind: arrow_function
    has: {field: parameters, has: {nthChild: 1, any: [{pattern: $ALL, kind: identifier}, {has: {kind: identifier, pattern: $ALL}}]}}
    inside: {kind: arguments, regex: ',\s*\{\},?\s*\)$', follows: {regex: '\.reduce$'}}
fix: {safety: risky, title: build objects in linear time, edits: {MATCH: "Object.assign($ALL, { $ENTRY })"}}
bad: [["xs.reduce((all, x) => ({ ...all, [x.id]: x }), {})", "xs.reduce((all, x) => (Object.assign(all, { [x.id]: x })), {})"]]
good: ["xs.reduce((all, x) => ({ ...x, n: all.n }), {})", "xs.reduce((all, x) => ({ ...all, [x.id]: x }), shared)"]
