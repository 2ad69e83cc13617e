dimension: performance
severity: low
message: This list is searched item by item, where a set would take one step
why: Looking for a value in a list compares it with each item in turn. A set literal finds it by its hash.
aka: [PLR6201, use-set-for-membership]
words: [" in "]
rule: {any: [{pattern: $X in $ITEMS}, {pattern: $X not in $ITEMS}]}
constraints: {ITEMS: {any: [{kind: list}, {kind: tuple}]}}
checks: [literal-members ITEMS, is X str|number|bytes]
fix:
  safety: safe
  title: test membership with a set
  since: '2.7'
  checks: [inside ITEMS]
  edits: {ITEMS: '{$INSIDE}'}
bad: [["def f(word: str):\n    return word in ['a', 'b', 'c', 'd']", "def f(word: str):\n    return word in {'a', 'b', 'c', 'd'}"]]
good:
  # The value might be unhashable, and a set would raise.
  - "def f(value):\n    return value in ['a', 'b', 'c', 'd']"
  - "value = []\nvalue in [1, 2, 3, 4]"
  - "def f(word: str):\n    return word in [[], 'b', 'c', 'd']"
  - "def f(word: str):\n    word = [word]\n    return word in ['a', 'b', 'c', 'd']"
programs: |
  def f(word: str, count: int, anything):
      value = «word¦count¦anything¦[word]¦word.split()¦word.lower()¦len(word)¦word + anything»
      «pass¦value = anything¦value += anything¦value, _ = anything, 0¦for value in [anything]: pass¦(value := anything)»
      return value «in¦not in» «['a', 'b', 1, None]¦('a', 'b', 'c', True)¦['a', 'b', 'c', []]»«¦ == ['a', 'b', 1, None]»
  class Odd(list):
      def __radd__(self, other): return self
  show(f, 'a', 1, []), show(f, 'z', 0, Odd())
