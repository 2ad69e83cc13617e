dimension: reliability
severity: medium
message: "`is` compares identity, which for `$LITERAL` depends on the interpreter"
why: Equal strings and numbers need not be the same object, so this test held only where the interpreter happened to share them, and Python warns of it. `==` compares the values.
aka: [F632, literal-comparison, R0123]
words: [" is "]
rule: {any: [{pattern: $VALUE is $LITERAL}, {pattern: $VALUE is not $LITERAL}]}
constraints:
  LITERAL: {any: [{kind: string}, {kind: integer}, {kind: float}]}
fix:
  safety: risky
  title: compare with a literal by value
  changes: Equal values of another type or origin now match too, such as `0.0` and `False` for `0`.
  topic: 'identity|sentinel|intern'
  checks: [by-value]
bad:
  - ["if mode is 'r':\n    go()", "if mode == 'r':\n    go()"]
  - ["ok = size is not 0", "ok = size != 0"]
  - ["def f(size):\n    return size is 0 or size is False"]
good: ["if mode is None or flag is not True:\n    go()"]
