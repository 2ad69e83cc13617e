dimension: security
severity: medium
message: An archive's member can write outside the target folder
why: Before Python 3.14, `extractall` follows `..`, absolute names and links in the archive. The `data` filter refuses them.
aka: [S202, B202]
words: [.extractall(]
rule: {pattern: $ARCHIVE.extractall($$$), not: {regex: 'filter|members|\*\*'}}
types: {ARCHIVE: [tarfile.open, tarfile.TarFile]}
fix: {safety: risky, title: keep extracted files inside their folder, since: "3.12", edits: {ARGUMENT: 'filter="data"'}}
bad: [["import tarfile\nwith tarfile.open(p) as tar:\n    tar.extractall(to)", "import tarfile\nwith tarfile.open(p) as tar:\n    tar.extractall(to, filter=\"data\")"]]
good: ["import zipfile\nwith zipfile.ZipFile(p) as z:\n    z.extractall(to)"]
