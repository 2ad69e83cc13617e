dimension: performance
severity: low
message: "`$NAME` never changes, and is built again on every call"
why: The table holds only constants and is only read, yet it was rebuilt on every call. It is now built once.
words: ["= {", "= ["]
rule:
  kind: assignment
  all: [{has: {field: left, kind: identifier, pattern: $NAME}}, {has: {field: right, pattern: $TABLE, any: [{kind: dictionary}, {kind: list}, {kind: set}]}}]
checks: [in-function, read-only-table]
fix: {safety: risky, title: build constant tables once, checks: [hoist-table]}
bad:
  - - "import os\n\n\ndef rank(kind):\n    order = {\n        int: 1,\n        str: 2,\n        type(None): 3,\n    }\n    return order.get(kind)"
    - "import os\n\n_RANK_ORDER = {\n    int: 1,\n    str: 2,\n    type(None): 3,\n}\n\n\ndef rank(kind):\n    return _RANK_ORDER.get(kind)"
good:
  - "def f(k):\n    seen = {1: 0, 2: 0, 3: 0}\n    seen[k] += 1\n    return seen[1]"
  - "def f():\n    items = [1, 2, 3]\n    return items"
  - "def f(k):\n    items = [1, 2, k]\n    return items[0]"
  - "def f(k):\n    rows = [[], [], []]\n    rows[k].append(1)"
programs: |
  import sys
  def f(k):
      «table¦kept = table» = «{0: 'a', 1: 'b', 2: 'c'}¦[3, 1, 2]¦[len(sys.argv), 1, 2]¦[set(), set(), set()]¦[[], [], []]»
      «pass¦table[0] = k¦table[1], _ = k, 0¦del table[0]¦table[0].add(k)¦table.pop(0)¦kept.pop(0)¦note(table).clear()¦locals()['table'].pop(0)¦for table[1] in [k]: pass»
      return «table[k]¦k in table¦[it for it in table]¦len(table)», str(table[0])
  for k in 2, 1, 0:
      show(f, k)
      sys.argv.append('x')
