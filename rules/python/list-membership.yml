dimension: performance
severity: low
message: This list is searched item by item, where a set would take one step
why: Looking for a value in a list compares it with each item in turn. A set literal is built once by the compiler and answers in one step.
aka: [PLR6201, use-set-for-membership]
words: [" in "]
rule: {any: [{pattern: $X in $ITEMS}, {pattern: $X not in $ITEMS}]}
constraints: {ITEMS: {any: [{kind: list}, {kind: tuple}]}}
types: {X: [str, int, bytes]}
checks: [literal-members ITEMS]
fix: {safety: safe, title: test membership with a set, checks: [inside ITEMS], edits: {ITEMS: "{$INSIDE}"}}
bad: [["def f(word: str):\n    return word in ['a', 'b', 'c', 'd']", "def f(word: str):\n    return word in {'a', 'b', 'c', 'd'}"]]
good:
  # The value might be unhashable, and a set would raise.
  - "def f(value):\n    return value in ['a', 'b', 'c', 'd']"
  - "value = []\nvalue in [1, 2, 3, 4]"
  - "def f(word: str):\n    return word in [[], 'b', 'c', 'd']"
  - "def f(word: str):\n    word = [word]\n    return word in ['a', 'b', 'c', 'd']"
