dimension: performance
severity: low
shown: never
message: This import runs on every call
why: An import inside a function goes through the import machinery on every call, even when the module is loaded. It now runs once.
rule: {any: [{kind: import_statement}, {kind: import_from_statement}], inside: {kind: block}}
fix: {safety: risky, title: import once instead of on every call, checks: [hoist-import]}
bad: [["import os\ndef f(x):\n    import math\n\n    return math.sqrt(x)", "import os\nimport math\ndef f(x):\n    return math.sqrt(x)"]]
good: ["import os\ndef f(x):\n    import numpy\n    return numpy.sqrt(x)"]
programs: |
  «import os¦from datetime import *¦math = 3»
  def f(x):
      «import math¦import winreg¦from sys import argv¦import datetime¦import json as math¦import math; math = 1»
      return «math.floor(x)¦argv¦x»
  __import__('sys').argv = ['changed']
  show(f, 1.5), show(lambda: «1¦datetime.min¦math + 1»)
