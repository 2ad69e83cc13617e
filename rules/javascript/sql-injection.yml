dimension: security
severity: high
needs_input: true
message: A value is pasted into this SQL instead of being passed as a parameter
why: A value that holds a quote can change the statement. Put a placeholder in the SQL and pass the value as a parameter.
words: [.query(, .execute(, .raw(]
rule: {kind: call_expression, has: {field: function, regex: '\.(query|execute|raw)$'}}
checks:
  - >-
    like FIRST (?is)\b(select|update|delete|insert)\b.*(=|like|values\s*\()\s*'(\$\{|"\s*\+)
  - interpolated FIRST
bad: [["function f(db, name) { db.query(`SELECT * FROM t WHERE a = '${name}'`) }"]]
good: ["db.query('SELECT * FROM t WHERE a = ?', [name])"]
