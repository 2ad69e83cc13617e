dimension: reliability
severity: medium
message: "`$NAME` is changed in place, and its default is shared by every call"
why: A default value is made once, so what one call adds to it is still there in the next. Each call now gets its own.
aka: [B006, dangerous-default-value, W0102]
words: ["[]", "{}", "set()"]
rule:
  any: [{kind: default_parameter}, {kind: typed_default_parameter}]
  all:
    - has: {field: name, pattern: $NAME, not: {regex: '^_|cache|memo'}}
    - has: {field: value, pattern: $VALUE, regex: '^(\[\]|\{\}|set\(\))$'}
    - inside:
        kind: parameters
        inside:
          kind: function_definition
          not: {has: {stopBy: end, kind: assignment, has: {field: left, pattern: $NAME}}}
          has:
            stopBy: end
            any:
              - {kind: assignment, has: {field: left, kind: subscript, has: {field: value, pattern: $NAME}}}
              - {kind: attribute, regex: '\.(append|extend|add|update|setdefault|insert)$', has: {field: object, pattern: $NAME}}
fix:
  safety: risky
  title: stop sharing a default value between calls
  changes: A call that leaves the argument out no longer sees what earlier calls added.
  topic: 'cache|memo|remember|regist|shared|persist|static|state|once|(between|across|earlier|previous|later) calls|accumulat'
  unless: ['\.__defaults__\b']
  checks:
    - 'not like NAME (?i)regist|history|instances|singleton|static|state|store|pool'
    - 'not function-like MATCH (?i)^(async )?def \w*(regist|memo|cache|once)'
    - fresh-default
bad:
  - - "def add(item, items=[]):\n    'Adds.'\n    items.append(item)"
    - "def add(item, items=None):\n    'Adds.'\n    if items is None:\n        items = []\n    items.append(item)"
  - ["def is_new(key, met=set()):\n    new = key not in met\n    met.add(key)\n    return new"]
  - ["def number(calls=[]):\n    calls.append(1)\n    return len(calls)"]
  - ["def note(text, out=[]):\n    if out is not None:\n        out.append(text)"]
  - ["def log(text, lines=[]):\n    # The lines pile up on purpose.\n    lines.append(text)"]
good: ["def first(items=[]):\n    return items[:1]", "def fib(n, cache={}):\n    cache[n] = 1"]
