dimension: performance
severity: medium
message: The same regular expression is compiled on every pass
why: Compiling costs far more than matching. Compile it once before the loop, or in a `LazyLock`.
aka: [regex_creation_in_loops]
calls: [regex.Regex.new, regex.bytes.Regex.new]
checks: [in-loop, constant FIRST]
bad: [["use regex::Regex;\nfn f() { for l in lines { Regex::new(\"a+\"); } }"]]
good: ["use regex::Regex;\nfn f() { for l in lines { Regex::new(l); } }"]
