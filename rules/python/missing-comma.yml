dimension: reliability
severity: medium
message: A missing comma makes one string of `$JOINED`
why: With no comma between them, Python joins neighbouring strings, so the list held one run-together word in place of the two that were meant.
aka: [ISC001, ISC004, implicit-str-concat, W1404]
rule: {kind: concatenated_string, inside: {any: [{kind: list}, {kind: tuple}, {kind: set}]}}
checks: [joins-words]
fix:
  safety: risky
  title: fix strings joined by a missing comma
  changes: The collection has one more item, and the joined word is no longer in it.
  topic: 'concaten|join|split|one (word|string)'
  checks: [part-words]
bad:
  - ["DAYS = ['mon', 'tue' 'wed', 'thu', 'fri', 'sat']", "DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat']"]
  - - "DAYS = {\n    'mon', 'tue'  # early\n    'wed', 'thu', 'fri', 'sat',\n}"
    - "DAYS = {\n    'mon', 'tue',  # early\n    'wed', 'thu', 'fri', 'sat',\n}"
  - ["KEYS = ['one', 'pass' 'word', 'two', 'three', 'four']\nget('password')"]
good:
  - "LINES = ['one', 'a long ' 'sentence', 'two', 'three', 'four']"
  - "RULES = ['a', r'\\d+' r'\\w', 'b', 'c', 'd']"
  - "LINKS = ['a', 'https://example.com/a/long/path/' 'that/goes/on', 'b', 'c', 'd']"
  - "PAIR = ('head' 'tail', 1)"
