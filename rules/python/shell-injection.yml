dimension: security
severity: high
needs_input: true
message: A value is pasted into a shell command without escaping
why: A value that holds a space, `;` or `$(` changes the command. Pass a list of arguments without a shell, or quote it with `shlex.quote`.
aka: [S602, S605, B602, B605]
calls: [os.system, os.popen, subprocess.getoutput, subprocess.run, subprocess.call, subprocess.check_call, subprocess.check_output, subprocess.Popen]
rule: {kind: call, regex: '^(\w+\.)?(system|popen|getoutput)\(|shell\s*=\s*True'}
checks: [interpolated FIRST]
bad: [["import os\ndef f(path):\n    os.system('rm ' + path)"], ["import os\ndef view(request):\n    os.system('ls ' + request.GET['d'])"], ["import os\ndef f(path):\n    os.system('rm ' + path)  # nosec B101"]]
good: ["import os, shlex\ndef f(path):\n    os.system(f'rm {shlex.quote(path)}')", "import subprocess\nsubprocess.run(f'ls {path}'.split())"]
