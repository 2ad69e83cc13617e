dimension: performance
severity: low
message: "`$ITEMS` is copied on every pass, which takes quadratic time"
why: "`concat` and spreading copy the whole array on every pass of the loop. `push` adds to it in place."
words: [.concat(, "[..."]
rule: {any: [{pattern: "$ITEMS = $ITEMS.concat([$ITEM])"}, {pattern: "$ITEMS = [...$ITEMS, $ITEM]"}], inside: {kind: expression_statement}}
constraints: {ITEMS: {kind: identifier}}
checks: [outlives-pass ITEMS, 'function-like MATCH = \[\]']
fix: {safety: risky, title: extend arrays in place, edits: {MATCH: $ITEMS.push($ITEM)}}
bad: [["function f(xs) { let all = []; for (const x of xs) { all = [...all, x] } }", "function f(xs) { let all = []; for (const x of xs) { all.push(x) } }"]]
good: ["function f(all, x) { all = [...all, x] }"]
