dimension: security
severity: high
message: A path from the request is opened unchecked
why: A name with `..` reaches any file. Resolve the path and check that it lies in the intended folder.
calls: [fs.readFile, fs.readFileSync, fs.createReadStream, fs.writeFile, fs.unlink, fs.promises.readFile, fs/promises.readFile]
checks: [tainted FIRST, not function-like MATCH startsWith]
bad: [["const fs = require('fs')\napp.get('/', (req) => fs.readFileSync(root + req.query.name))"]]
good: ["const fs = require('fs')\napp.get('/', (req) => fs.readFileSync(path.basename(req.query.name)))"]
