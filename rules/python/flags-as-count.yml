dimension: reliability
severity: medium
message: "`$LAST` is passed as a count, not as a flag"
why: In this position the argument is the most substitutions or splits to make. The flag was never applied, and its value silently limited the count. It is now passed by name.
aka: [B034]
calls: [re.sub, re.subn, re.split]
rule:
  any:
    - {pattern: "$F($PATTERN, $WITH, $TEXT, $FLAGS)", regex: '^[\w.]*subn?\('}
    - {pattern: "$F($PATTERN, $TEXT, $FLAGS)", regex: '^[\w.]*split\('}
constraints:
  FLAGS: {regex: '^re\.(A|I|L|M|S|U|X|ASCII|IGNORECASE|LOCALE|MULTILINE|DOTALL|UNICODE|VERBOSE)\b'}
fix:
  safety: risky
  title: pass a regular expression's flags as flags
  changes: The flag now applies, and the number of substitutions or splits is no longer limited.
  topic: 'count|at most|limit|maxsplit'
  since: '2.7'
  edits: {FLAGS: 'flags=$FLAGS'}
bad:
  - ["import re\nre.sub('a', 'b', text, re.I | re.M)", "import re\nre.sub('a', 'b', text, flags=re.I | re.M)"]
  - ["import re\nre.split('a', text, re.DOTALL)", "import re\nre.split('a', text, flags=re.DOTALL)"]
good: ["import re\nre.sub('a', 'b', text, 2)", "import re\nre.sub('a', 'b', text, 0, re.I)", "import re\nre.split('a', text, 1, re.I)"]
