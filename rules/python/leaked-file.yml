dimension: reliability
severity: medium
message: "`$NAME` is never closed"
why: The file stays open until the garbage collector finds it, and what was written may not be on disk until then. Open it in a `with` block.
aka: [SIM115, consider-using-with]
words: ["open("]
rule: {pattern: $NAME = $OPEN($$$)}
constraints: {NAME: {kind: identifier}}
names: {OPEN: [open, io.open, codecs.open, gzip.open]}
checks: [never-escapes NAME]
bad: [["def f(p):\n    out = open(p, 'w')\n    out.write('x')"]]
good: ["def f(p):\n    out = open(p)\n    return out", "def f(p):\n    out = open(p)\n    out.close()"]
