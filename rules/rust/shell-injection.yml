dimension: security
severity: high
message: A value is pasted into a shell command without escaping
why: A value that holds a space, `;` or `$(` changes the command. Run the program itself, with each value as an argument.
words: ['"-c"']
rule: {pattern: $SHELL.arg("-c").arg($SCRIPT)}
constraints: {SHELL: {regex: 'Command::new\("(/bin/)?(ba)?sh"\)$'}}
checks: ['like SCRIPT ^&?format!\(".* \{', not like SCRIPT quote|escape]
bad: [["fn f(p: &str) { Command::new(\"sh\").arg(\"-c\").arg(format!(\"rm {p}\")); }"]]
good: ["fn f() { Command::new(\"sh\").arg(\"-c\").arg(\"ls\"); }"]
