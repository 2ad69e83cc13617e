dimension: performance
severity: low
shown: never
message: This value never changes, and is computed again on every call
why: The value depends only on constants, yet it was computed each time the line ran. It is now computed once.
words: ["ord(", "chr(", "set(", "maketrans(", "compile(", "Struct(", "Decimal(", "timedelta("]
rule:
  any:
    - kind: call
      regex: '^(ord|chr|frozenset|str\.maketrans|re\.compile|(struct\.)?Struct|(decimal\.)?Decimal|(datetime\.)?timedelta)\([^)]'
      not: {inside: {matches: members}}
    - matches: members
utils:
  members:
    any: [{kind: list}, {kind: tuple}, {kind: set}, {kind: call, regex: '^set\('}]
    follows: {regex: '^(not\s+)?in$'}
    inside: {kind: comparison_operator}
checks: [in-function, hoistable]
fix:
  safety: risky
  title: compute constants once
  checks: [shareable, hoist MATCH VALUE]
  edits: {MATCH: '$CONSTANT'}
bad:
  - - "import os\n\n\ndef f(c):\n    return c == ord('A') or c in [ord('B'), ord('C')] or c > ord('A')"
    - "import os\n\n_ORD_A = ord('A')\n_ORD_B_C = [ord('B'), ord('C')]\n\n\ndef f(c):\n    return c == _ORD_A or c in _ORD_B_C or c > _ORD_A"
good: ["def f(c):\n    return ord(c)", "def f(ord):\n    return ord('A')"]
programs: |
  import datetime, re, sys
  «import os¦ord = len¦from sys import argv»
  def f(c):
      «if True¦try»:
          return «c == ord('A')¦c in ['A', sys.argv[-1]]¦c in ('A', argv[-1])¦datetime.timedelta(len(sys.argv))¦re.compile('a', re.I).match(c) is None¦c.translate(str.maketrans('A', 'b'))¦str.maketrans('A', 'b').popitem()¦c in [re.I, 'B']»
      «else¦except TypeError»:
          return 0
  def g():
      try:
          return «1¦re.compile('(')»
      except re.error:
          return 2
  for c in 'ABB':
      show(f, c), show(g)
      sys.argv.append('B')
