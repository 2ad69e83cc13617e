dimension: observability
severity: low
message: This logs an unexpected error without its traceback
why: The log says that something failed but not where. `exception` logs the same message at the same level, with the traceback.
aka: [TRY400]
words: [.error(]
rule:
  pattern: $LOG.$METHOD($$$)
  not: {regex: 'exc_info|traceback|format_exc'}
  inside: {kind: except_clause, stopBy: {any: [{kind: except_clause}, {kind: function_definition}]}, regex: '^except Exception\b', not: {regex: '\braise\b'}}
constraints: {METHOD: {regex: ^error$}}
checks: ['like LOG ^logging($|\.getLogger\()']
fix:
  safety: risky
  title: log tracebacks of unexpected errors
  changes: The log entry now holds a traceback of several lines.
  topic: 'trace|stack|nois|leak|secret|sensitive'
  edits: {METHOD: exception}
bad: [["try:\n    go()\nexcept Exception:\n    logging.error('failed')", "try:\n    go()\nexcept Exception:\n    logging.exception('failed')"]]
good: ["try:\n    go()\nexcept Exception:\n    parser.error('failed')"]
