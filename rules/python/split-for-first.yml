dimension: performance
severity: low
message: The whole string is split to get its first part
why: Only the first part is used, so the split can stop at the first separator.
aka: [PLC0207, use-maxsplit-arg]
words: [.split(]
rule: {pattern: "$TEXT.split($SEPARATOR)[0]"}
constraints: {SEPARATOR: {kind: string}}
checks: [is TEXT str|bytes]
fix: {safety: safe, title: split only as far as needed, edits: {SEPARATOR: "$SEPARATOR, 1"}}
bad: [["def f(s: str):\n    return s.split(':')[0]", "def f(s: str):\n    return s.split(':', 1)[0]"]]
good: ["def f(s):\n    return s.split(':')[0]"]
programs: |
  class Path:
      def split(self, separator): return [separator]
  def f(text: str, anything):
      «pass¦text = anything¦text = text.strip()¦text += anything»
      return «text¦anything¦str(anything)[:0]¦b'a:b'¦text.lower()».split(«':'¦b':'¦''¦'::'»)[0]
  show(f, 'a::b:c', Path()), show(f, '', 'x:y')
