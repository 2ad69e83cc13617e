dimension: security
severity: high
message: "`eval` runs text that was read from outside as code"
why: "`eval` runs whatever code is in the text that it reads. `ast.literal_eval` accepts numbers, strings, lists and dicts, and nothing else."
aka: [S307, B307, eval-used]
calls: [eval]
rule: {pattern: $F($TEXT)}
constraints:
  TEXT: {regex: '^(input\(|sys\.argv|os\.environ|os\.getenv|request\.(args|form|data|GET|POST|body|values))|\.(read|readline|recv)\(\d*\)$'}
fix:
  safety: risky
  title: parse input as data instead of running it
  changes: Text that is not a plain literal, such as `60 * 60`, now raises `ValueError`.
  topic: 'expression|formula|arithmetic|calculat|code|trusted'
  checks: ['not file-like MATCH (?i)calculat|\brepl\b|\bexpr(ession)?\b|formula|>>>']
  edits: {CALLEE: '{{ast.literal_eval}}'}
bad:
  - - "import os\n\nlimit = eval(os.environ['LIMIT'])"
    - "import ast\nimport os\n\nlimit = ast.literal_eval(os.environ['LIMIT'])"
  - ["print(eval(input('Formula: ')))"]
good: ["eval('1 + 1')", "from calculator import eval\neval(input())"]
