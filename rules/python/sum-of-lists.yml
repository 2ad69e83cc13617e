dimension: performance
severity: low
message: "`sum` copies everything so far for each list, which takes quadratic time"
why: "`sum(lists, [])` makes a new, longer list at every step, so its time grows with the square of the input. `chain` joins them in one pass."
aka: [RUF017]
calls: [sum]
rule: {pattern: "$F($LISTS, $START)"}
constraints: {START: {regex: '^\[\]$'}}
fix: {safety: risky, title: flatten lists in linear time, edits: {MATCH: "{{list}}({{itertools.chain}}.from_iterable($LISTS))"}}
bad: [["import os\nsum(rows, [])", "import itertools\nimport os\nlist(itertools.chain.from_iterable(rows))"]]
good: ["sum(rows, 0)", "sum(rows, [1])"]
