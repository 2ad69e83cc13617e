dimension: performance
severity: low
message: This `$CALLEE` never changes, and is built again on every call
why: It depends only on constants, yet it was built each time the line ran. It is now built once.
calls: [RegExp, Intl.NumberFormat, Intl.DateTimeFormat, Intl.Collator, Intl.Segmenter]
checks: [in-function, hoistable, stateless-regex]
fix:
  safety: risky
  title: build regular expressions and formatters once
  checks:
    - shareable
    - 'not like MATCH Segmenter|DateTimeFormat(\([^{]*\)$|[^Z]*$)'
    - 'not file-like MATCH typeof Intl|\bin Intl|Intl(\.\w+)?\s*[?&)]'
    - hoist MATCH PATTERN
  edits: {MATCH: '$CONSTANT'}
bad: [["'use strict'\n\nconst isHex = (s) => new RegExp('^[a-f]+$', 'i').test(s)", "'use strict'\n\nconst IS_HEX_PATTERN = new RegExp('^[a-f]+$', 'i')\n\nconst isHex = (s) => IS_HEX_PATTERN.test(s)"]]
good: ["const f = (s) => new RegExp('a', 'g').test(s)", "const f = (s) => new RegExp(s)"]
programs: |
  «'use strict'¦show(f, 'a')»
  globalThis.wanted = 'a'
  function f(s) {
    «note(0)¦try { new RegExp('(').test(s) } catch { note('refused') }»
    const made = «new RegExp('a', 'i')¦new RegExp('a', 'g')¦new RegExp('a', 'y')¦new RegExp(/a/g)¦new RegExp(wanted)¦new RegExp(globalThis.wanted, 'i')¦new Intl.NumberFormat('en')»
    return «made.test(s)¦s.replace(made, '-')¦made.format(1234)¦(made.calls = (made.calls || 0) + 1)¦note(made).lastIndex++»
  }
  for (const s of ['a', 'a', 'b']) show(f, s), (globalThis.wanted = 'b')
