dimension: performance
severity: low
message: The result so far is copied for each item
why: Spreading the accumulator copies every earlier entry at each step. `Object.fromEntries` adds each entry once.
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
fix:
  safety: risky
  title: build objects without repeated copying
  since: '12'
  checks: [not typescript, from-entries]
bad:
  - - "Object.keys(xs).reduce((all, id) => ({ ...all, [id]: xs[id] }), {})"
    - "Object.fromEntries(Object.keys(xs).map((id) => [id, xs[id]]))"
  - ["xs.reduce((all, x) => ({ ...all, [x.id]: x }), {})"]
good: ["xs.reduce((all, x) => ({ ...x, n: all.n }), {})", "xs.reduce((all, x) => ({ ...all, [x.id]: x }), shared)"]
programs: |
  function f(anything) {
    const saved = []
    const made = «Object.keys(anything)¦anything¦[...anything]¦['a', , 'b']¦['__proto__', 'b', 1, 'b']».reduce(«(all, x)¦(all, x, at)¦async (all, x)¦(all, x, at, list)» => «({ ...all, [x]: { admin: x } })¦({ ...all, [x]: all })¦({ ...all, [x]: at })¦({ ...all, [x]: () => 1 })¦({ ...all, [x]: list.pop() })¦{ return { ...all, [note(x)]: note(1) } }¦{ saved.push(all); return { ...all, [x]: 1 } }¦[1, 2].map((y) => ({ ...all, [x]: y }))¦({ ...all, __proto__: { x } })¦({ ...all, [x]: 1, last: x })», {})
    return [made, made.admin, saved]
  }
  show(f, JSON.parse('{"__proto__": 1, "a": 2}')), show(f, ['a', , '__proto__']), show(f, { reduce: (step, seed) => step(seed, 'own') })
