dimension: performance
severity: medium
message: "`$ITEMS` is copied on every pass"
why: "`items = items + more` copies the whole list on every pass of the loop. `+=` adds to it in place."
words: [" + "]
rule: {pattern: $ITEMS = $ITEMS + $MORE}
constraints: {ITEMS: {kind: identifier}, MORE: {any: [{kind: list}, {kind: list_comprehension}]}}
checks: [outlives-pass ITEMS, 'function-like MATCH = \[\]']
fix:
  safety: risky
  title: extend lists in place
  checks: [owns-list ITEMS]
  edits: {MATCH: '$ITEMS += $MORE'}
bad:
  - - "def f(xs):\n    out = []\n    for x in xs:\n        out = out + [x]"
    - "def f(xs):\n    out = []\n    for x in xs:\n        out += [x]"
  - ["def f(xs, paths):\n    path = []\n    for x in xs:\n        path = path + [x]\n        paths.append(path)"]
good: ["def f(out, x):\n    out = out + [x]"]
programs: |
  def f(xs, given):
      saved = []
      «out = []¦out = given¦out = saved = []¦out = [0]¦out = given if xs else []¦global out; out = []»
      «pass¦saved.append(out)¦late = lambda: saved.append(out)¦if xs: out = given»
      for _ in 1, 2:
          «pass¦out = []»
          for x in «xs¦out[:] + xs¦zip(out, xs)»:
              «out¦given = out» = out + «[x]¦[len(out)]¦[saved.append(out)]¦[y for y in xs]¦[out]»
              «pass¦saved.append(out)¦saved.append(len(out))¦out = given¦late()¦saved.append(vars()['out'])¦out = out + [9]»
          «pass¦saved.append(out)»
      return out, saved, given
  show(f, [1, 2], [5]), show(f, [], [])
