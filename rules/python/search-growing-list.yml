dimension: performance
severity: low
message: "`$ITEMS` is searched from the start for each item added, which takes quadratic time"
why: Each test walks the whole list. If the items are hashable, keep a set beside it, or use `dict.fromkeys`.
words: [" not in "]
rule:
  pattern: $X not in $ITEMS
  inside: {kind: if_statement, has: {field: consequence, has: {has: {pattern: $ITEMS.append($X)}}}}
types: {ITEMS: [list]}
checks: [outlives-pass ITEMS]
bad: [["seen = []\nfor x in xs:\n    if x not in seen:\n        seen.append(x)"]]
good: ["seen = set()\nfor x in xs:\n    if x not in seen:\n        seen.add(x)"]
