dimension: performance
severity: low
shown: never
message: A match is built only to see whether there is one
why: "`match` and `exec` build an array of captures that is thrown away. `test` only answers the question."
words: [.match(, .exec(]
rule:
  any: [{pattern: $TEXT.match($PATTERN)}, {pattern: $PATTERN.exec($TEXT)}]
  inside: {any: [{kind: unary_expression, regex: '^!'}, {kind: parenthesized_expression, inside: {kind: if_statement}}]}
checks: [is PATTERN regex, may-test, 'not file-like MATCH RegExp\.\$']
fix: {safety: risky, title: test patterns without building matches, edits: {MATCH: $PATTERN.test($TEXT)}}
bad:
  - ["if (String(s).match(/^a/)) go()", "if (/^a/.test(String(s))) go()"]
  - ["if (!/^a/.exec(s)) go()", "if (!/^a/.test(s)) go()"]
good: ["const found = s.match(/^a/)", "if (String(s).match(/a/g)) go()", "if (s.match(/^u/)) go()"]
programs: |
  const pattern = «/^[au]/¦/a/g¦/a/y¦new RegExp('a')¦new RegExp(/a/g)¦new RegExp('a', 'g')»
  /** @param {string} text */
  function f(text, anything) {
    return !«text.match(pattern)¦anything.match(pattern)¦pattern.exec(anything)¦note(text).match(note(pattern))¦text.trim().match(/a/)»
  }
  show(f, 'a', undefined), show(f, 'a', 'a'), show(f, 'b', { match: () => true })
