dimension: security
severity: high
message: This cipher gives the same output for the same input, or is broken
why: "`createCipher` derives its key and IV from the password with one round of MD5, and DES, RC4 and ECB leak the plain text. Use `createCipheriv` with AES-GCM and a random IV."
calls: [crypto.createCipher, crypto.createCipheriv]
rule: {kind: call_expression, regex: 'createCipher\(|\(.(des|rc4|[\w-]*ecb)'}
bad: [["const crypto = require('crypto')\ncrypto.createCipher('aes192', password)"]]
good: ["const crypto = require('crypto')\ncrypto.createCipheriv('aes-256-gcm', key, iv)"]
