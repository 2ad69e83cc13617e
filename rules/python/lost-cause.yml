dimension: observability
severity: low
message: This exception replaces `$ERROR` without naming it as the cause
why: Python shows both errors already, but says "another exception occurred", as if the handler itself had a bug. `raise ... from` records the first as the cause.
aka: [B904, raise-missing-from, W0707]
since: "3.0"
rule:
  kind: raise_statement
  has: {kind: call, nthChild: 1, not: {regex: 'with_traceback|^Stop(Async)?Iteration'}}
  not: {has: {field: cause, regex: .}}
  inside:
    kind: except_clause
    stopBy: {any: [{kind: except_clause}, {kind: function_definition}]}
    has: {kind: as_pattern, has: {field: alias, pattern: $ERROR}}
# An exception that is handed the original has kept it.
checks: [not passes ERROR]
fix:
  safety: risky
  title: keep the original error as the cause
  changes: The new exception's `__cause__` is set, and its traceback calls the first error the direct cause.
  topic: 'cause|chain|context|hide'
  unless: ['\.__cause__\b']
  checks: [chain-cause]
bad:
  - - "try:\n    parse()\nexcept ValueError as e:\n    raise Malformed(str(e))"
    - "try:\n    parse()\nexcept ValueError as e:\n    raise Malformed(str(e)) from e"
good:
  - "try:\n    parse()\nexcept ValueError as e:\n    raise Malformed() from None"
  - "try:\n    parse()\nexcept ValueError as e:\n    raise e"
  - "try:\n    parse()\nexcept ValueError as e:\n    raise Malformed('no', cause=e)"
