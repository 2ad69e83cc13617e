dimension: performance
severity: low
shown: never
message: A function is made and called for each item
why: "`forEach` made a closure and called it for every item. A counted loop does the same work without either."
words: [.forEach(]
rule: {pattern: $LIST.forEach($VISITOR)}
constraints: {LIST: {kind: identifier}}
fix: {safety: risky, title: loop without a callback, since: "6", checks: [indexed-loop]}
bad:
  - - "const parts = Object.keys(all);\nparts.forEach((part) => {\n  use(part);\n});"
    - "const parts = Object.keys(all);\nfor (let i = 0; i < parts.length; i++) {\n  const part = parts[i];\n  use(part);\n}"
good: ["const all = new Set();\nall.forEach((x) => {\n  use(x);\n});", "const all = [];\nall.forEach((x) => {\n  if (x) return;\n});"]
programs: |
  function f(anything) {
    const later = []
    «const¦let» items = «Object.keys(anything)¦[1, 2]¦[1, , 2]¦anything¦anything.slice()¦[...anything]¦Array(2)¦[1, , 2].map(String)»
    «note(0)¦items[4] = 1¦delete items[0]¦const alias = items»
    items.forEach(«(x) =>¦function (x)¦function again(x)¦function* (x)¦(x, at) =>» {
      «note(x)¦later.push(() => x)¦if (items.length < 5) items.push(0)¦x = note(x)¦if (x) return¦alias.length < 5 && alias.push(0)¦note(typeof again)¦items = []»
    })
    return later.map((it) => it())
  }
  show(f, [1, , 3]), show(f, new Set([1]))
