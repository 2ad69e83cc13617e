dimension: performance
severity: medium
message: "`$ITEMS` is copied on every pass, which takes quadratic time"
why: "`items = items + more` copies the whole list on every pass of the loop. `+=` adds to it in place."
words: [" + "]
rule: {pattern: $ITEMS = $ITEMS + $MORE}
constraints: {ITEMS: {kind: identifier}, MORE: {any: [{kind: list}, {kind: list_comprehension}]}}
checks: [outlives-pass ITEMS, 'function-like MATCH = \[\]']
fix: {safety: risky, title: extend lists in place, edits: {MATCH: $ITEMS += $MORE}}
bad: [["def f(xs):\n    out = []\n    for x in xs:\n        out = out + [x]", "def f(xs):\n    out = []\n    for x in xs:\n        out += [x]"]]
good: ["def f(out, x):\n    out = out + [x]"]
