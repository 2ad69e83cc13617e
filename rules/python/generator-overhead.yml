dimension: performance
severity: low
shown: never
message: A generator is made for each call of `any` or `all`
why: Making and resuming a generator costs more than the few tests that it runs here. A plain loop gives the same answer without it.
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
