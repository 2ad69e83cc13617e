dimension: performance
severity: low
shown: never
message: "`$CALLEE` is looked up again on every pass"
why: The dotted name was looked up afresh on every pass of the loop. It is now looked up once.
rule: {kind: call, has: {field: function, kind: attribute, regex: '^[\w.]+$', not: {regex: '^(self|re)\.'}}}
checks: [in-loop, in-function]
fix: {safety: risky, title: look up functions before the loop, checks: [bind-before-loop]}
bad:
  - - "import math\ndef f(xs):\n    for x in xs:\n        yield math.sqrt(x)"
    - "import math\ndef f(xs):\n    math_sqrt = math.sqrt\n    for x in xs:\n        yield math_sqrt(x)"
good: ["def f(xs):\n    for x in xs:\n        x.go()"]
programs: |
  import math, os, sys
  sys.hook = abs
  def f(xs):
      «pass¦math_floor = 0¦import math»
      for x in xs:
          «pass¦sys.hook = str¦if not hasattr(math, 'later'): continue¦if x: continue»
          note(«math.floor(x)¦sys.hook(x)¦os.absent(x)¦x.conjugate()»)
  def g(xs):
      for x in xs:
          if hasattr(math, 'later'):
              math.later(x)
  show(f, [-1.5, 2]), show(f, []), show(g, [1])
