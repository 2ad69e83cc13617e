dimension: reliability
severity: medium
message: This loops forever if reading keeps failing
why: "`lines()` can yield the same error without end, as it does for a folder, and skipping errors then never finishes. `map_while` stops at the first one, which includes a line that is not UTF-8."
aka: [lines_filter_map_ok]
words: [.lines()]
rule: {any: [{pattern: "$READER.lines().filter_map(Result::ok)"}, {pattern: "$READER.lines().flatten()"}, {pattern: "$READER.lines().filter_map(|$L| $L.ok())"}]}
fix:
  safety: risky
  title: stop reading lines at an error
  changes: Reading now stops at the first line that is not UTF-8, where it used to skip that line.
  topic: 'utf|invalid|skip|binary|encod'
  since: '1.57'
  edits: {MATCH: '$READER.lines().map_while(Result::ok)'}
bad: [["fn f() { r.lines().flatten(); }", "fn f() { r.lines().map_while(Result::ok); }"]]
good: ["fn f() { r.lines().filter_map(parse); }"]
