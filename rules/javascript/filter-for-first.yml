dimension: performance
severity: low
message: Every item is tested to get the first match
why: "`filter` tests every item and builds an array, of which only the first is used. `find` stops there."
aka: [unicorn/prefer-array-find]
words: [.filter(]
rule: {pattern: "$LIST.filter($TEST)[0]"}
constraints: {TEST: {any: [{kind: arrow_function}, {kind: function_expression}]}}
fix:
  safety: risky
  title: stop at the first match
  since: '4'
  checks: [not typescript, may-stop-early, may-find]
  edits: {MATCH: '$LIST.find($TEST)'}
bad:
  - ["Object.keys(all).filter((key) => key !== 'id')[0]", "Object.keys(all).find((key) => key !== 'id')"]
  - ["boxes.filter((x) => x === 1)[0]"]
good: ["$('li').filter('.on')[0]"]
programs: |
  /**
   * @param {number[]} numbers
   * @param {string} text
   */
  function f(numbers, text, anything) {
    «const kept = [1, 2, 3]¦const kept = [1, 2, 3]; delete kept[0]¦let kept = [1]; kept = anything¦let kept = [1]; [kept] = [anything]»
    return «kept¦numbers¦anything¦text.split(',')¦Object.keys(anything)¦[, 1]¦[{ ok: 1 }, null]¦anything.split(',')».filter(«(x) => x !== 2¦(x) => x > 1¦(x) => note(x)¦(x) => x.ok¦({ ok }) => ok¦(x) => x.startsWith('a')¦function (x) { return this.ok }¦async (x) => x¦(x) => { note(x); return true }»)[0]
  }
  const wrapper = { filter: () => ['wrapped'], find: () => 'found', split: () => wrapper }
  show(f, [, 2, 3], 'a,b', wrapper), show(f, [], '', [{ ok: 1 }, { get ok() { return note('read') } }])
