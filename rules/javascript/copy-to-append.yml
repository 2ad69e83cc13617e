dimension: performance
severity: low
message: "`$ITEMS` is copied on every pass"
why: "`concat` and spreading copy the whole array on every pass of the loop. `push` adds to it in place."
words: [.concat(, "[..."]
rule: {any: [{pattern: "$ITEMS = $ITEMS.concat([$ITEM])"}, {pattern: "$ITEMS = [...$ITEMS, $ITEM]"}], inside: {kind: expression_statement}}
constraints: {ITEMS: {kind: identifier}}
checks: [outlives-pass ITEMS, 'function-like MATCH = \[\]']
fix:
  safety: risky
  title: extend arrays in place
  checks: ['not like ITEM ^\.\.\.', owns-list ITEMS]
  edits: {MATCH: '$ITEMS.push($ITEM)'}
bad:
  - - "function f(xs) { let all = []; for (const x of xs) { all = [...all, x] } }"
    - "function f(xs) { let all = []; for (const x of xs) { all.push(x) } }"
  - ["function f(xs, paths) { let path = []; for (const x of xs) { path = [...path, x]; paths.push(path) } }"]
good: ["function f(all, x) { all = [...all, x] }"]
programs: |
  let outer
  function f(xs, given) {
    let saved = []
    «let all = []¦let all = given¦let all = (saved = [])¦let all = [, 1]¦let all; saved = all = []¦let all = []; outer = all»
    «note(0)¦saved.push(all)¦var late = () => saved.push(all)¦if (xs.length) all = given¦all[2] = 1»
    for (const round of [1, 2]) {
      «note(0)¦all = []»
      for (const x of xs) {
        all = «[...all, x]¦all.concat([x])¦[...all, all.length]¦[...all, all]¦[...all, ...xs]¦[...all, all.pop()]»
        «note(0)¦saved.push(all)¦saved.push({ all })¦all = given¦late()¦all = all.concat([9])¦saved.push(all.values())»
      }
      «note(0)¦saved.push(all)»
    }
    return [all, saved, given, outer]
  }
  show(f, [1, 2], [5]), show(f, [], [])
