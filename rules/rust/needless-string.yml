dimension: performance
severity: low
message: A `String` is allocated only to be compared
why: The literal was copied to the heap for a comparison that works on it as it is.
aka: [cmp_owned]
words: ['".to_string()', '".to_owned()']
rule: {any: [{pattern: $TEXT == $LITERAL.to_string()}, {pattern: $TEXT == $LITERAL.to_owned()}]}
constraints: {LITERAL: {kind: string_literal}}
fix:
  safety: risky
  title: compare strings without allocating
  checks: [text TEXT]
  edits: {MATCH: '$TEXT == $LITERAL'}
bad:
  - ["fn f(name: &str) { name == \"a\".to_string(); }", "fn f(name: &str) { name == \"a\"; }"]
  - ["fn f(name: Name) { name == \"a\".to_string(); }"]
good: ["fn f() { name == n.to_string(); }"]
programs: |
  struct Loose;
  impl PartialEq<String> for Loose { fn eq(&self, _: &String) -> bool { true } }
  impl PartialEq<&str> for Loose { fn eq(&self, _: &&str) -> bool { false } }
  fn f(borrowed: &str, owned: String, loose: Loose) -> bool {
      «borrowed¦owned¦loose¦*borrowed» == "a".«to_string¦to_owned»()
  }
  pub fn run() { note((f("a", "b".into(), Loose), f("b", "a".into(), Loose))); }
