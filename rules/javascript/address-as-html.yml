dimension: security
severity: high
message: Text from the page's address is parsed as HTML
why: A link can put a script in the address (XSS). `textContent` shows the same text without parsing it.
words: [innerHTML]
rule: {pattern: $NODE.$PROPERTY = $TEXT}
constraints: {PROPERTY: {regex: ^innerHTML$}}
checks: ['like TEXT location\.(hash|search|href)|[pP]arams\.get\(|document\.(URL|referrer)', 'not like TEXT (?i)escape|sanit|encode']
fix:
  safety: risky
  title: show text from the address as text
  changes: Tags and entities in this text are now shown as they are written.
  topic: 'html|markup|tag|trusted'
  checks: ['not like TEXT <']
  edits: {PROPERTY: textContent}
bad: [["title.innerHTML = location.hash", "title.textContent = location.hash"]]
good: ["title.innerHTML = '<b>hi</b>'"]
