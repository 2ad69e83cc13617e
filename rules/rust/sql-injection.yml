dimension: security
severity: high
message: A value is pasted into this SQL instead of being bound
why: A value that holds a quote can change the statement. Put a placeholder in the SQL and bind the value.
words: [format!]
rule:
  kind: macro_invocation
  regex: (?is)^format!\(\s*"(select|update|delete|insert)\b.*(=|like|values\s*\()\s*'\{([a-z_]*)\}
  not: {regex: 'escape|quote|replace'}
bad: [["fn f(n: &str) { query(&format!(\"SELECT a FROM t WHERE n = '{n}'\")); }"]]
good: ["fn f() { query(&format!(\"SELECT a FROM {TABLE} WHERE n = $1\")); }"]
