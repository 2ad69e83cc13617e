dimension: security
severity: high
needs_input: true
message: A value is pasted into a shell command without escaping
why: A value that holds a space, `;` or `$(` changes the command. Use `execFile` or `spawn` with a list of arguments.
aka: [security/detect-child-process]
calls: [child_process.exec, child_process.execSync]
checks: [interpolated FIRST]
bad: [["const { exec } = require('node:child_process')\nfunction show(ref) { exec(`git show ${ref}`) }"]]
good: ["import { exec } from 'child_process'\nconst stop = (child) => exec(`kill ${child.pid}`)", "function f(re, s) { re.exec('a' + s) }", "import cp from 'child_process'\ncp.exec('git status')"]
