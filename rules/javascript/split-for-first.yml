dimension: performance
severity: low
shown: never
message: The whole string is split to get its first part
why: Only the first part is used, so the split can stop at the first separator.
words: [.split(]
rule: {pattern: "$TEXT.split($SEPARATOR)[0]"}
checks: [is TEXT str, is SEPARATOR str|regex]
fix: {safety: risky, title: split only as far as needed, edits: {SEPARATOR: "$SEPARATOR, 1"}}
bad:
  - ["String(s).split(':')[0]", "String(s).split(':', 1)[0]"]
good: ["String(s).split(':')[1]", "s.split(':')[0]"]
programs: |
  /** @param {string} text */
  function f(text, anything) {
    «note(0)¦text = anything¦text = text.trim()¦;[text] = [anything]»
    return «text¦anything¦`${text}:`¦anything.trim()».split(«':'¦''¦/(:)/¦anything¦...[':', 0]»)[0]
  }
  const odd = { split: (...all) => [all.length], trim: () => odd, [Symbol.split]: (...all) => [all[1]] }
  show(f, 'a:b', odd), show(f, '', ':')
