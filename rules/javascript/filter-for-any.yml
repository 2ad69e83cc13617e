dimension: performance
severity: low
message: Every item is tested to learn whether any matches
why: "`filter` tests every item and builds an array, only to see whether it is empty. `some` stops at the first match."
aka: [unicorn/prefer-array-some]
words: [.filter(]
rule: {any: [{pattern: "$LIST.filter($TEST).length > 0"}, {pattern: "$LIST.filter($TEST).length !== 0"}]}
constraints: {TEST: {any: [{kind: arrow_function}, {kind: function_expression}]}}
fix:
  safety: risky
  title: stop at the first match
  checks: [may-stop-early]
  edits: {MATCH: '$LIST.some($TEST)'}
bad:
  - ["Object.keys(all).filter((key) => key !== 'id').length > 0", "Object.keys(all).some((key) => key !== 'id')"]
  - ["boxes.filter((x) => x === 1).length > 0"]
  - ["Object.keys(all).filter((key) => save(key)).length > 0"]
good: ["xs.filter((x) => x.ok).length > 1"]
programs: |
  /**
   * @param {number[]} numbers
   * @param {string} text
   */
  function f(numbers, text, anything) {
    «const kept = [1, 2, 3]¦const kept = [1, 2, 3]; delete kept[0]¦let kept = [1]; kept = anything¦let kept = [1]; [kept] = [anything]»
    return «kept¦numbers¦anything¦text.split(',')¦Object.keys(anything)¦[, 1]¦[{ ok: 1 }, null]¦anything.split(',')».filter(«(x) => x !== 2¦(x) => x > 1¦(x) => note(x)¦(x) => x.ok¦({ ok }) => ok¦(x) => x.startsWith('a')¦function (x) { return this.ok }¦async (x) => x¦(x) => { note(x); return true }»).length «> 0¦!== 0»
  }
  const wrapper = { filter: () => ['wrapped'], find: () => 'found', split: () => wrapper }
  show(f, [, 2, 3], 'a,b', wrapper), show(f, [], '', [{ ok: 1 }, { get ok() { return note('read') } }])
