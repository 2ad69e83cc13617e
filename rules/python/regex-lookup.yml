dimension: performance
severity: low
shown: never
message: "`$CALLEE` looks its pattern up again on every call"
why: Each call of a function in `re` goes through Python code to find its compiled pattern, which often costs more than the match. The pattern is now compiled once and used directly.
calls: [re.search, re.match, re.fullmatch, re.sub, re.subn, re.split, re.findall, re.finditer]
checks: [in-function]
fix: {safety: risky, title: compile regular expressions once, since: "3.2", checks: [compile-regex]}
bad:
  - - "import re\n\n\ndef squeeze(text):\n    text = re.sub(r' +', ' ', text)\n    return re.match('a', text, re.I)"
    - "import re\n\n_SQUEEZE_SPACE_PATTERN = re.compile(r' +')\n_SQUEEZE_A_PATTERN = re.compile('a', re.I)\n\n\ndef squeeze(text):\n    text = _SQUEEZE_SPACE_PATTERN.sub(' ', text)\n    return _SQUEEZE_A_PATTERN.match(text)"
  - - "import re\n\n\ndef first(rules, word):\n    return [re.search(rule, word) for rule in rules]"
    - "import functools\nimport re\n\n_regex = functools.lru_cache(maxsize=512)(re.compile)\n\n\ndef first(rules, word):\n    return [_regex(rule).search(word) for rule in rules]"
  - - "import re\nWORD = re.compile('w')\ndef has(text):\n    return re.search(WORD, text)"
    - "import re\nWORD = re.compile('w')\ndef has(text):\n    return WORD.search(text)"
good: ["import re\nre.match('a', text)", "import re\ndef f(text):\n    return re.sub('a', 'b', text, 1)"]
programs: |
  «import re¦import re, sys»
  WORD = re.compile('a')
  def f(text, rule):
      «pass¦import re»
      try:
          «pass¦re.match('(', text)»
      except re.error:
          note('refused')
      return re.«findall(¦split(¦sub(»«'a'¦rule¦WORD¦sys.argv[-1]¦note('A')», «text¦'b', text¦note(text)»«¦, re.I¦, flags=re.I¦, 1¦, flags=note(2)»)
  for rule in 'a', 'b', '[', re.compile('A'):
      show(f, 'aAba', rule)
      __import__('sys').argv.append('b')
