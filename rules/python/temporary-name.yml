dimension: security
severity: medium
message: Another process can create this file between the choice of its name and its use
why: "`tempfile.mktemp` only picks a name, and a link planted there redirects the write. Use `NamedTemporaryFile` or `mkstemp`."
aka: [S306, B306]
calls: [tempfile.mktemp]
bad: [["import tempfile\ntempfile.mktemp()"]]
good: ["import tempfile\ntempfile.mkstemp()"]
