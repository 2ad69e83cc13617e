// Fails unless JavaScript's engine gives each call the same with both patterns, on every text.
'use strict'

/**
 * @typedef {{ source: string, template: string, kept: number | null }} Version
 * @typedef {{ scan: string, from_anywhere: boolean, wants: string }} Use
 * @type {{ flags: string, versions: Version[], uses: Use[], texts: string[] }}
 */
const job = JSON.parse(require('fs').readFileSync(process.argv[2], 'utf8'))

/**
 * @param {Version} version
 * @param {Use} use
 * @returns {(text: string, start: number) => string}
 */
function outcome({ source, template, kept }, use) {
  const plain = job.flags.replace(/[gy]/g, '')
  const once = new RegExp(source, plain + (use.scan === 'start' ? 'y' : use.from_anywhere ? 'g' : ''))
  const every = new RegExp(source, plain + 'g')
  const pattern = use.scan === 'all' ? every : once
  return (text, start) => {
    pattern.lastIndex = start
    if (use.wants === 'replaced') {
      return kept ? text.replace(pattern, (...groups) => groups[kept] || template) : text.replace(pattern, template)
    }
    if (use.wants === 'whether') return String(pattern.test(text))
    /** @type {unknown[]} */
    const found = []
    if (use.scan === 'all') {
      found.push(text.split(once))
      text.replace(every, (...groups) => String(found.push(groups)))
    } else {
      const match = pattern.exec(text)
      found.push(match, match && match.index)
    }
    return JSON.stringify(found)
  }
}

for (const use of job.uses) {
  const [before, after] = job.versions.map((version) => outcome(version, use))
  for (const text of job.texts) {
    for (let start = use.from_anywhere ? text.length : 0; start >= 0; start--) {
      if (before(text, start) !== after(text, start)) {
        console.error('the patterns differ on ' + JSON.stringify(text))
        process.exit(1)
      }
    }
  }
}
