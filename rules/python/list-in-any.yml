dimension: performance
severity: low
message: "`$CALLEE` could stop at the first answer, but the whole list is built first"
why: The list was built in full before the first item was looked at. A generator stops as soon as the answer is known.
aka: [C419, use-a-generator]
calls: [any, all]
rule: {pattern: $F($ONLY), has: {field: arguments, has: {kind: list_comprehension, pattern: $LIST, not: {regex: '\b(await|async)\b'}}}}
fix:
  safety: risky
  title: 'stop at the first answer in any() and all()'
  checks: [skippable-items LIST, inside LIST]
  edits: {LIST: '$INSIDE'}
bad:
  - - "def f(xs: list[int]):\n    return any([x > 1 for x in xs if x])"
    - "def f(xs: list[int]):\n    return any(x > 1 for x in xs if x)"
  - ["all([save(x) for x in xs])"]
  - ["def f(lines):\n    return any([x is None for x in lines])"]
good: ["any(x > 1 for x in xs)", "def any(xs): pass\nany([x for x in xs])"]
programs: |
  def f(xs: list[int], text: str, anything):
      return «any¦all»([«x is not None¦x > 1¦note(x)¦6 // x¦x % 0¦x.isdigit()¦x.real¦not x¦x == 'a'¦x < 'b'¦x[0]» for x in «xs¦text¦range(3)¦anything¦text.split()¦map(note, xs)¦[2, 'a']¦(note(y) for y in xs)»«¦ if x¦ if note(x)¦ for _ in note(xs)»])
  for xs in [2, 0, 1], [0, 3], []:
      rest = iter([2, None, 'a', 0])
      show(f, xs, '1 a', rest), note(list(rest))
