dimension: reliability
severity: medium
message: "`$ESCAPE` is no escape sequence, and Python warns of it"
why: A backslash that starts no escape sequence raises a `SyntaxWarning` from Python 3.12 on, which users see on import, and is planned to become an error. The string's value stays the same.
aka: [W605, anomalous-backslash-in-string, W1401]
words: ['\']
rule: {kind: string, regex: '^[bBuUfF]?["'']'}
checks: [stray-backslash]
fix: {safety: safe, title: fix escape sequences that Python warns of, checks: [keep-backslashes]}
bad:
  - ['digits = "\d+\.\d"', 'digits = r"\d+\.\d"']
  - ['digits = b"\d"', 'digits = br"\d"']
  - ['row = "\d\t\\d"', 'row = "\\d\t\\d"']
  - ['name = u"\w"', 'name = u"\\w"']
good: ['digits = r"\d"', 'text = "\n\x41\101\N{DASH}\u00e9\\d\""', "text = 'a\\\nb'", 'text = f"{x}\n"']
programs: |
  def f(x):
      return «¦f¦b¦u¦F»"«\d¦\.¦\ ¦\8¦\{x}¦\N{DASH}\d¦\é»«¦\n¦\\¦\"¦\x41¦\u00e9»{x«¦:\t<3¦:\x2e^5¦!r¦:\N{BULLET}>3»}«¦\w¦\{{¦\\w»"
  show(f, 'a')
