dimension: performance
severity: low
shown: never
message: A generator is made for each call of `any` or `all`
why: "`any` and `all` made a generator and resumed it for each item. A plain loop gives the same answer without one."
words: ["any(", "all("]
rule: {any: [{kind: return_statement}, {kind: if_statement}]}
checks: [in-function]
fix: {safety: risky, title: loop directly instead of through a generator, checks: [unroll-any]}
bad:
  - - "def f(xs):\n    return all(x > 0 for x in xs)"
    - "def f(xs):\n    for x in xs:\n        if not x > 0:\n            return False\n    return True"
  - - "def f(a, xs):\n    if a:\n        return 1\n    elif xs and any(x.ok for x in xs):\n        return 2\n    else:\n        return 3"
    - "def f(a, xs):\n    if a:\n        return 1\n    if xs:\n        for x in xs:\n            if x.ok:\n                return 2\n    return 3"
good: ["def f(x, xs):\n    return any(x for x in xs)", "def f(xs):\n    if any(x for x in xs):\n        go()"]
programs: |
  def f(xs, it):
      «pass¦x = 'kept'¦note(id is None)¦late = lambda: id»
      if not xs:
          return 0
      elif «¦xs[0] and ¦xs[0] or »any(«note(x) > 1 for x¦id > 2 for id¦next(it) for x¦(y := x) > 1 for x¦xs for xs» in xs):
          «return 1¦raise KeyError¦note(1)¦return x»
      return «all¦any»(«z¦z or note(z)¦z if z else 1¦not z¦z < 1» for z in xs«¦ if z»)
  for xs in [], [0, 1], [1, 2, 3], [1, 1]:
      show(f, xs, iter([0]))
