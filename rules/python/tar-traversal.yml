dimension: security
severity: medium
message: An archive's member can write outside the target folder
why: Before Python 3.14, `extractall` follows `..`, absolute names and links in the archive. The `data` filter refuses them.
aka: [S202, B202]
words: [.extractall(]
rule: {pattern: $ARCHIVE.extractall($$$), not: {regex: 'filter|members|\*\*'}}
types: {ARCHIVE: [tarfile.open, tarfile.TarFile]}
fix:
  safety: risky
  title: keep extracted files inside their folder
  changes: Archives with special files, or with names or links that lead outside the folder, now raise. Owners and some permissions are no longer restored.
  topic: 'link|permission|owner|mode|device|trusted|rootfs|backup'
  since: '3.12'
  edits: {ARGUMENT: 'filter="data"'}
bad: [["import tarfile\nwith tarfile.open(p) as tar:\n    tar.extractall(to)", "import tarfile\nwith tarfile.open(p) as tar:\n    tar.extractall(to, filter=\"data\")"]]
good: ["import zipfile\nwith zipfile.ZipFile(p) as z:\n    z.extractall(to)"]
