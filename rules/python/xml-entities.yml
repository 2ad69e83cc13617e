dimension: security
severity: high
message: This parser lets a document read local files through external entities
why: With entities resolved, a crafted document can pull in any file that the process may read (XXE). This turns that off.
calls: [lxml.etree.XMLParser]
rule: {kind: call, has: {field: arguments, has: {regex: '^resolve_entities\s*=\s*True$', has: {field: value, pattern: $VALUE}}}}
fix:
  safety: risky
  title: stop resolving XML entities
  changes: Entities are no longer replaced by their text, even those that the document itself defines.
  topic: 'entit|dtd|trusted'
  unless: ['<!ENTITY']
  edits: {VALUE: 'False'}
bad: [["from lxml import etree\netree.XMLParser(resolve_entities=True)", "from lxml import etree\netree.XMLParser(resolve_entities=False)"]]
good: ["from lxml import etree\netree.XMLParser(resolve_entities=False)"]
