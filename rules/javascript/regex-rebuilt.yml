dimension: performance
severity: low
shown: never
message: This regular expression is built from text on every call
why: The pattern was built from text on every call. Up to 500 are now kept for the next.
calls: [RegExp]
rule: {kind: new_expression, not: {inside: {stopBy: end, kind: function_declaration, regex: '^function cachedRegExp'}}}
typescript: false
checks: [in-function, not hoistable, stateless-regex]
fix:
  safety: risky
  title: reuse regular expressions that are built from text
  since: '4'
  checks: [shareable, cache-regex]
good: ["function f(s) { return new RegExp(s, 'g').exec(s) }"]
bad:
  - - "const has = (s, word) => {\n  return new RegExp('^' + word, 'i').test(s)\n}"
    - |
      const regExps = new Map()
      function cachedRegExp(source, flags) {
        const key = (flags || '') + '/' + source
        if (regExps.size > 500) regExps.clear()
        if (!regExps.has(key)) regExps.set(key, new RegExp(source, flags))
        return regExps.get(key)
      }

      const has = (s, word) => {
        return cachedRegExp('^' + word, 'i').test(s)
      }
programs: |
  «'use strict'¦show(f, 'a', 'a')¦const Map = null»
  function f(text, word) {
    return «new RegExp(`^${word}`, 'i').test(text)¦new RegExp(word).test(text)¦new RegExp(word + '', 'g').test(text)¦String(text).replace(new RegExp(word + '', 'g'), '-')¦note(new RegExp(word + '')).lastIndex++¦new RegExp(word, 'i').test(text)»
  }
  for (const word of ['a', 'a', /a/g, /a/g, '/a/g', undefined, 'undefined', '(']) show(f, 'a', word)
