dimension: performance
severity: low
message: Everything is sorted to find the least item
why: Sorting orders every item to use only one. `min` finds it in a single pass.
aka: [FURB192]
words: [sorted(]
rule: {any: [{pattern: "$F($$$ALL)[0]"}], not: {regex: reverse}}
names: {F: [sorted]}
checks: ["not function-like MATCH IndexError"]
fix:
  safety: risky
  title: find the least item without sorting
  checks: [has-least]
  edits: {MATCH: '{{min}}($$$ALL)'}
bad:
  - - "def f(s: str):\n    return sorted(s.split(','), key=len)[0]"
    - "def f(s: str):\n    return min(s.split(','), key=len)"
  - - "def f(xs: list[int]):\n    if xs:\n        return sorted(xs)[0]"
    - "def f(xs: list[int]):\n    if xs:\n        return min(xs)"
  - ["def f(xs: list[int]):\n    return sorted(xs)[0]"]
good: ["sorted(xs, reverse=True)[0]"]
programs: |
  def f(xs: list[int], text: str, anything):
      «if not xs: return None¦pass¦if not anything: return None¦if not xs: note(0)»
      «¦xs.clear(); »return sorted(«xs¦anything¦text.split(',')¦text.split()¦[]¦[x for x in xs if x > 5]»«¦, key=len¦, key=note»)[0]
  nan = float('nan')
  show(f, [3, 1], 'bb,a,c', [{1, 2}, {3}, {1}]), show(f, [], '', []), show(f, [2], ' ', [3, nan, 2, 1, nan, 0])
