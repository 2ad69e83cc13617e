dimension: reliability
severity: medium
message: This file is opened and never closed
why: The file was left for the garbage collector to close, which raises `ResourceWarning` and, outside CPython, holds the descriptor and unwritten data for an unknown time. A `with` block closes it at once.
aka: [SIM115, consider-using-with]
words: ["open("]
rule: {pattern: $FILE.$METHOD($$$)}
constraints:
  METHOD: {regex: '^(read|readline|readlines|write|writelines)$'}
  FILE: {pattern: $OPEN($$$)}
names: {OPEN: [open, io.open, codecs.open, gzip.open]}
fix: {safety: safe, title: close files after use, checks: [with-file]}
bad:
  - ["def load(path):\n    data = open(path).read()  # all of it\n    return data", "def load(path):\n    with open(path) as f:\n        data = f.read()  # all of it\n    return data"]
  - ["text = cached or open(path).read()"]
good: ["with open(path) as f:\n    f.read()", "from archive import open\nopen(path).read()"]
programs: |
  import json
  PATH = scratch('[1, 2]')
  def load():
      return json.loads(__import__('pathlib').Path(PATH).read_text() or '0')
  def g(«data¦f»=[3]):
      «return open(PATH).read().split()¦open(PATH, 'w').write('7')¦note(load()), open(PATH, 'w').write('7')¦data = data or open(PATH + 'x').read()¦open(PATH, 'w').write(str(load()))¦open(PATH, 'w').write('7') ; note(load())¦if not data: open(PATH, 'w').write('7')»
      return load()«¦, f¦, sorted(locals())»
  show(g)
