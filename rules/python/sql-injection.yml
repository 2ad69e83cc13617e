dimension: security
severity: high
needs_input: true
message: A value is pasted into this SQL instead of being passed as a parameter
why: A value that holds a quote can change the statement. Put a placeholder in the SQL and pass the value as a parameter.
aka: [S608, B608]
words: [.execute(, .raw(]
rule: {kind: call, has: {field: function, regex: '\.(execute|raw)$'}}
checks:
  - >-
    like FIRST (?is)\b(select|update|delete|insert)\b.*(=|like|values\s*\()\s*'(%s|\{|"\s*\+)
  - interpolated FIRST
bad: [["def f(db, name):\n    db.execute(f\"SELECT * FROM users WHERE name = '{name}'\")"], ["def f(db, name):\n    sql = \"DELETE FROM t WHERE a = '%s'\" % name\n    db.execute(sql)"]]
good: ["db.execute('SELECT * FROM t WHERE a = %s', (name,))", "db.execute(f'SELECT * FROM {table} WHERE a = ?', (a,))"]
