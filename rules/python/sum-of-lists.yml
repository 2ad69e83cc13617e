dimension: performance
severity: low
message: "`sum` copies everything so far for each list"
why: "`sum(lists, [])` makes a new, longer list at every step. `chain` joins them in one pass."
aka: [RUF017]
calls: [sum]
rule: {pattern: "$F($LISTS, $START)"}
constraints: {START: {regex: '^\[\]$'}}
fix:
  safety: risky
  title: flatten lists without repeated copying
  checks: [lists LISTS]
  edits: {MATCH: '{{list}}({{itertools.chain}}.from_iterable($LISTS))'}
bad:
  - - "import os\ndef f(rows: list[list[int]]):\n    return sum(rows, [])"
    - "import itertools\nimport os\ndef f(rows: list[list[int]]):\n    return list(itertools.chain.from_iterable(rows))"
  - ["sum(rows, [])"]
good: ["sum(rows, 0)", "sum(rows, [1])"]
programs: |
  «import os¦itertools = None¦from itertools import chain»
  def f(rows: list[list[int]], anything):
      return sum(«rows¦anything¦([x, x] for x in anything)¦[x for x in anything]¦[list(x) for x in anything]¦[[1], (2,)]¦['ab']», [])
  show(f, [[1], [], [2, 3]], ['ab', (1,)]), show(f, [], [[1]])
