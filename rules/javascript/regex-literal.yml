dimension: performance
severity: low
shown: never
message: This regular expression is made anew on every call
why: A regular expression literal makes a new object each time it is reached. It is now made once.
rule: {kind: regex}
checks: [in-function, stateless-regex]
fix:
  safety: risky
  title: make regular expressions once
  checks: [shareable, hoist MATCH PATTERN]
  edits: {MATCH: '$CONSTANT'}
bad:
  - - "function trim(s) {\n  return String(s).replace(/ +/g, '');\n}"
    - "var TRIM_PATTERN = / +/g;\n\nfunction trim(s) {\n  return String(s).replace(TRIM_PATTERN, '');\n}"
good: ["function f(s) { return /a/g.exec(s) }"]
programs: |
  «'use strict'¦show(f, 'a', 'a')»
  /** @param {string} text */
  function f(text, anything) {
    return «/a/.test(text)¦/a/g.test(text)¦/a/y.exec(text)¦text.replace(/a/g, '-')¦anything.replace(/a/g, '-')¦note(/a/).lastIndex++¦text.split(/a/)¦text.replace(/a/g, (it) => (text.length > 1 ? f(it) : '+'))»
  }
  const odd = { replace: (pattern) => pattern.test('a') }
  show(f, 'a', odd), show(f, 'aba', odd)
