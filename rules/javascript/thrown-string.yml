dimension: observability
severity: medium
message: A thrown string has no stack trace
why: A string carries no stack and no `message`, so the log cannot say where it came from. An `Error` has both.
aka: [no-throw-literal]
words: [throw]
rule: {kind: throw_statement, has: {pattern: $TEXT, any: [{kind: string}, {kind: template_string}, {kind: binary_expression, regex: '^["''].*\+'}]}}
fix: {safety: risky, title: throw errors that carry a stack trace, edits: {TEXT: "new {{Error}}($TEXT)"}}
bad:
  - ["throw 'no such user: ' + id", "throw new Error('no such user: ' + id)"]
  - ["/* eslint-disable */\n/* eslint-enable */\ngo()\nthrow 'no'", "/* eslint-disable */\n/* eslint-enable */\ngo()\nthrow new Error('no')"]
good: ["throw new Error('no')", "/* eslint-disable no-throw-literal */\ngo()\nthrow 'no'"]
