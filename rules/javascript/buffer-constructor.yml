dimension: security
severity: medium
message: "`new Buffer` is deprecated, and given a number it allocates instead of copying"
why: "`new Buffer` does different things for different types of argument, and Node warns of it. `Buffer.from` copies the same bytes."
aka: [no-buffer-constructor, node/no-deprecated-api, n/no-deprecated-api]
calls: [Buffer]
rule: {pattern: new $F($$$ALL)}
checks: ['not file-like MATCH Buffer\.(from|alloc)\s*(\?|\)|&&|!==|===)']
fix:
  safety: risky
  title: replace the deprecated Buffer constructor
  since: '6'
  checks: [copies-bytes]
  edits: {MATCH: 'Buffer.from($$$ALL)'}
bad:
  - ["new Buffer(text, 'base64')", "Buffer.from(text, 'base64')"]
  - ["new Buffer(size)"]
  - ["new Buffer(sizeOf(text, 'utf8'))"]
good: ["class Buffer {}\nnew Buffer('a')"]
programs: |
  const sizeOf = (text) => text.length
  function f(anything) {
    return [...new Buffer(«'ab'¦[1, 2]¦anything¦'ab'.length¦sizeOf('a', 'b')¦`${anything}`»«¦, 'hex'»)]
  }
  show(f, 2), show(f, '6162')
