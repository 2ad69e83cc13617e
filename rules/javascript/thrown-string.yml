dimension: observability
severity: medium
message: A thrown string has no stack trace
why: A string carries no stack and no `message`, so the log cannot say where it came from. An `Error` has both.
aka: [no-throw-literal]
words: [throw]
rule: {kind: throw_statement, has: {pattern: $TEXT, any: [{kind: string}, {kind: template_string}, {kind: binary_expression, regex: '^["''].*\+'}]}}
fix:
  safety: risky
  title: throw errors that carry a stack trace
  changes: Handlers now catch an `Error` with this text as its `message`, and no longer a string.
  topic: 'string|catch|caught|compar|sentinel'
  unless:
    - '(?<caught>[\w$]+)\s*[!=]==?\s*([\x22\x27`]|[\w.]*[A-Z_]{3})'
    - '([\x22\x27`]|[A-Z_]{3})\s*[!=]==?\s*(?<caught>[\w$]+)(\s|[);])'
    - '(?<caught>[\w$]+)\.(startsWith|endsWith|includes|indexOf|match|split|slice|substr\w*|replace|trim|length|toString|to\w+Case)\b'
    - '(typeof\s+|switch\s*\(|String\(|stringify\(|\.(test|exec|includes|indexOf|has|get|send|json)\(|\$\{|\w\[|\+\s*|:\s*)(?<caught>[\w$]+)\s*[\])},;=!+\n]'
  checks: ['not like TEXT (?i)^.(break|stop|done|abort|cancel\w*).$']
  edits: {TEXT: 'new {{Error}}($TEXT)'}
bad:
  - ["throw 'no such user: ' + id", "throw new Error('no such user: ' + id)"]
  - ["/* eslint-disable */\n/* eslint-enable */\ngo()\nthrow 'no'", "/* eslint-disable */\n/* eslint-enable */\ngo()\nthrow new Error('no')"]
good: ["throw new Error('no')", "/* eslint-disable no-throw-literal */\ngo()\nthrow 'no'"]
