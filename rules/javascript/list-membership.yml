dimension: performance
severity: low
shown: never
message: This array is built and searched on every call
why: The array was built anew and searched item by item each time. A set is built once.
words: ["].includes(", "].indexOf("]
rule: {any: [{pattern: $ITEMS.includes($X)}, {pattern: $ITEMS.indexOf($X) !== -1}, {pattern: $ITEMS.indexOf($X) > -1}, {pattern: $ITEMS.indexOf($X) >= 0}]}
constraints: {ITEMS: {kind: array}}
checks: [in-function, hoistable ITEMS]
fix:
  safety: risky
  title: test membership with a set
  since: '4'
  checks:
    - 'not like ITEMS NaN|\.\.\.|[\[,]\s*,|.[\[{/]'
    - 'not like X ^\.\.\.'
    - 'hoist ITEMS CHOICES new {{Set}}($VALUE)'
  edits: {MATCH: '$CONSTANT.has($X)'}
bad: [["const isVowel = (c) => ['a', 'e'].includes(c)", "const IS_VOWEL_CHOICES = new Set(['a', 'e'])\n\nconst isVowel = (c) => IS_VOWEL_CHOICES.has(c)"]]
good: ["const f = (c, d) => ['a', d].includes(c)"]
programs: |
  «'use strict'¦show(f, 1)¦const Set = null»
  globalThis.level = 0
  function f(x) {
    return «['a', 1]¦[NaN, 0]¦[, 1]¦[level, 'a']¦[-0, null]».«includes(x)¦indexOf(x) !== -1¦indexOf(x) >= 0¦includes(...[x, 1])»
  }
  for (const x of ['a', 1, NaN, undefined, 0, '1']) show(f, x), globalThis.level++
