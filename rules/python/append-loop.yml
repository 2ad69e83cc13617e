dimension: performance
severity: low
message: This loop only fills a list, which a comprehension does in one line
why: The loop looked up and called `append` for every item. A comprehension builds the same list without those calls.
aka: [PERF401]
words: [.append(]
rule: {kind: for_statement, follows: {kind: expression_statement, regex: '= \[\]$'}}
checks: [comprehension]
fix: {safety: risky, title: build lists with comprehensions}
bad:
  - - "def f(xs):\n    out = []\n    for x in xs:\n        if x:\n            out.append(x * 2)\n    return out"
    - "def f(xs):\n    out = [x * 2 for x in xs if x]\n    return out"
good:
  # It reads its own list.
  - "def f(xs):\n    out = []\n    for x in xs:\n        if x not in out:\n            out.append(x)\n    return out"
  # An exception leaves the items so far.
  - "def f(xs):\n    try:\n        out = []\n        for x in xs:\n            out.append(int(x))\n    except ValueError:\n        pass\n    return out"
  - "def f(xs):\n    with suppress(ValueError):\n        out = []\n        for x in xs:\n            out.append(int(x))\n    return out"
  - "def f(xs):\n    out = []\n    for x in xs:\n        out.append(x)\n    return out, x"
programs: |
  def f(xs):
      «pass¦global out¦x = 'before'¦peek = lambda: len(out)»
      «if True¦with __import__('contextlib').suppress(Exception)»:
          out = []
          for x in «xs¦iter(xs)¦(xs if xs else [7])»:
              «if x¦if x not in out¦if note(x)¦if (last := x)»:
                  out.append(«6 // x¦note(x)¦len(out)¦lambda: x¦(x for _ in 'a')¦peek()¦sorted(vars())»)«¦, note('also')»
      return [it() if callable(it) else list(it) if hasattr(it, 'send') else it for it in out]«¦, x»
  for xs in [1, 2, 2], [], [3, 'a', 1]:
      show(f, xs)
