dimension: reliability
severity: medium
message: "`write` may write only part of the data, and the count is ignored"
why: "`write` may stop early and says so only in the count that was thrown away, so data can be lost silently. `write_all` goes on until all is written."
aka: [unused_io_amount]
words: [.write(]
rule:
  kind: expression_statement
  has: {any: [{pattern: "$OUT.$METHOD($DATA)?"}, {pattern: $OUT.$METHOD($DATA).unwrap()}]}
constraints: {METHOD: {regex: ^write$}, DATA: {regex: '^b"|\.as_bytes\(\)$'}}
checks: ['file-like MATCH io::(prelude|Write|\{[^;]*\bWrite\b)']
fix:
  safety: risky
  title: write all of the data
  changes: The call now goes on until all is written, and fails where the rest does not fit.
  topic: 'partial|truncat|block|short|fit|best.effort'
  edits: {METHOD: write_all}
bad: [["use std::io::Write;\nfn f() { out.write(s.as_bytes())?; }", "use std::io::Write;\nfn f() { out.write_all(s.as_bytes())?; }"]]
good: ["use std::io::Write;\nfn f() { let n = out.write(b\"a\")?; }"]
