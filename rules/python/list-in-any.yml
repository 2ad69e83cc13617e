dimension: performance
severity: low
message: "`$CALLEE` could stop at the first answer, but the whole list is built first"
why: The list was built in full before the first item was looked at. A generator stops as soon as the answer is known.
aka: [C419, use-a-generator]
calls: [any, all]
rule: {pattern: $F($ONLY), has: {field: arguments, has: {kind: list_comprehension, pattern: $LIST, not: {regex: '\b(await|async)\b'}}}}
fix: {safety: risky, title: stop at the first answer in any() and all(), checks: [inside LIST], edits: {LIST: $INSIDE}}
bad: [["any([x > 1 for x in xs if x])", "any(x > 1 for x in xs if x)"]]
good: ["any(x > 1 for x in xs)", "def any(xs): pass\nany([x for x in xs])"]
