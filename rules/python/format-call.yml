dimension: performance
severity: low
shown: never
message: "`str.format` parses its template on every call"
why: "`str.format` parses its template each time it runs. An f-string is parsed once, by the compiler."
words: [.format(]
rule: {pattern: $TEMPLATE.format($$$)}
constraints: {TEMPLATE: {kind: string}}
checks: [in-function]
fix: {safety: risky, title: format with f-strings, since: "3.6", checks: [f-string]}
bad: [["def f(a, b):\n    return '{0}: {1:>4}'.format(a, b.c)", "def f(a, b):\n    return f'{a}: {b.c:>4}'"]]
good: ["def f(a):\n    return '{0}{0}'.format(a)", "def f(a):\n    return '{}'.format(a['k'])"]
programs: |
  def f(a, b):
      return «'{}-{}'¦'{0}{1!r}'¦'{1}{0}'¦"{:>4}'{}"¦'{:{}}'¦'{{{}}}{}'¦'\x7b\x7b{}{}'¦'{:\t<3}{:=4}'¦'{.real}{}'¦'{}}}{}'¦b'{}{}'».format(«a¦a.real¦note(a)¦1.5», «b¦*[b]¦b=b»)
  show(f, 1, 3), show(f, 'a', 2)
