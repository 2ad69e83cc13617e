dimension: performance
severity: low
message: A vector is built only to be counted
why: The items were stored in a vector whose only use was its length. `count` gets it without allocating.
aka: [needless_collect]
words: [">().len()"]
rule: {pattern: "$ITEMS.collect::<Vec<_>>().len()"}
fix:
  safety: risky
  title: count items without collecting them
  checks: [borrowed-items ITEMS]
  edits: {MATCH: '$ITEMS.count()'}
bad:
  - ["fn f(s: &str) { s.split(',').collect::<Vec<_>>().len(); }", "fn f(s: &str) { s.split(',').count(); }"]
  - ["fn f() { jobs.map(start).collect::<Vec<_>>().len(); }"]
good: ["fn f() { s.chars().collect::<HashSet<_>>().len(); }"]
programs: |
  fn f(text: &str, numbers: &Vec<u8>) -> usize {
      «text.split(',')¦text.chars().rev()¦numbers.iter().filter(|it| note(**it) > 1)¦numbers.iter().map(|it| Noisy(note(*it)))¦numbers.iter().skip(1)¦numbers.windows(2)».collect::<Vec<_>>().len()
  }
  pub fn run() { note(f("a,é,", &vec![1, 2, 3])); }
