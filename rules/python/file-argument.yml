dimension: reliability
severity: medium
message: The file given to `$CALLEE` is never closed
why: The file was left for the garbage collector to close, which raises `ResourceWarning` and, outside CPython, holds the descriptor and unwritten data for an unknown time. A `with` block closes it at once.
aka: [SIM115, consider-using-with]
calls: [json.load, json.dump, pickle.load, pickle.dump, yaml.safe_load, tomllib.load]
rule: {kind: call, has: {field: arguments, has: {all: [{pattern: $FILE}, {pattern: $OPEN($$$)}]}}}
names: {OPEN: [open, io.open, codecs.open, gzip.open]}
fix: {safety: risky, title: close files after use, checks: [with-file]}
bad: [["import json\ndata = json.load(open(path))", "import json\nwith open(path) as f:\n    data = json.load(f)"]]
good: ["import json\njson.load(stream)"]
programs: |
  import json
  PATH = scratch('[1, 2]')
  def load():
      return json.loads(__import__('pathlib').Path(PATH).read_text() or '0')
  def g(«data¦f»=[3]):
      «json.dump(data, open(PATH, 'w'))¦json.dump(load(), open(PATH, 'w'))¦note(json.load(open(PATH)))¦data = json.load(open(PATH)); note(data)¦data = json.load(open(PATH))[0]¦note(load()), json.dump(5, open(PATH, 'w'))¦return json.load(open(PATH))»
      return load()«¦, f¦, sorted(locals())»
  show(g)
