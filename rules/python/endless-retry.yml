dimension: reliability
severity: medium
message: This loop retries forever, whatever the error
why: An error that will never go away keeps the loop spinning and is never reported. Limit the tries, and raise the last error.
words: [while True]
rule:
  kind: while_statement
  regex: '^while True:\s+try:'
  not: {regex: '\braise\b|\bif\b'}
  has:
    field: body
    has:
      kind: try_statement
      all:
        - has: {field: body, regex: '\b(return|break)\b'}
        - has: {kind: except_clause, regex: '^except( (Base)?Exception( as \w+)?)?:', not: {regex: '\b(return|break|exit|input)\b'}}
bad: [["while True:\n    try:\n        return fetch()\n    except Exception:\n        sleep(1)"]]
good: ["while True:\n    try:\n        return fetch()\n    except Exception:\n        if done():\n            raise"]
