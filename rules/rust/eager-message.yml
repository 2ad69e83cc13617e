dimension: performance
severity: low
message: This message is formatted even when nothing fails
why: The argument was built on every call, and used only on failure. It is now built only then.
aka: [or_fun_call]
words: [format!]
rule: {pattern: $VALUE.$METHOD($MESSAGE)}
constraints: {METHOD: {regex: ^(ok_or|unwrap_or)$}, MESSAGE: {regex: 'format!', not: {regex: '^&|\?|\bawait\b|\breturn\b'}}}
fix:
  safety: risky
  title: format error messages only on failure
  checks:
    - like METHOD ok_or
    - 'like MESSAGE ^((\w+::)*[A-Z]\w*\()?format!\("([^"\\]|\\.)*"(,\s*[\w.]+)*,?\s*\)\)?$'
  edits: {METHOD: ok_or_else, MESSAGE: '|| $MESSAGE'}
bad:
  - ["fn f() { x.ok_or(format!(\"no {k}\")); }", "fn f() { x.ok_or_else(|| format!(\"no {k}\")); }"]
  - ["fn f() { x.ok_or(format!(\"no {}\", next())); }"]
good: ["fn f() { x.ok_or(Missing); }"]
programs: |
  fn f(value: Option<u8>, key: u8) -> String {
      let found = value.ok_or(«format!("no {key}")¦format!("no {}", key)¦format!("no {}", note(key))¦note(format!("no"))¦Some(format!("no {key}"))¦format!("{}", { note(1); key })»);
      format!("{found:?}")
  }
  pub fn run() { note((f(Some(1), 2), f(None, 2))); }
