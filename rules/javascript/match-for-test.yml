dimension: performance
severity: low
shown: never
message: A match is built only to see whether there is one
why: "`match` and `exec` build an array of captures that is thrown away. `test` only answers the question."
words: [.match(, .exec(]
rule:
  any: [{pattern: $TEXT.match($PATTERN)}, {pattern: $PATTERN.exec($TEXT)}]
  inside: {any: [{kind: unary_expression, regex: '^!'}, {kind: parenthesized_expression, inside: {kind: if_statement}}]}
types: {PATTERN: [RegExp]}
checks: ['not like PATTERN /[a-z]*[gy][a-z]*$|^new .*,', 'not file-like MATCH RegExp\.\$']
fix: {safety: risky, title: test patterns without building matches, edits: {MATCH: $PATTERN.test($TEXT)}}
bad: [["if (s.match(/^a/)) go()", "if (/^a/.test(s)) go()"]]
good: ["const found = s.match(/^a/)", "if (s.match(/a/g)) go()"]
