rules:
  unpinned-uses:
    config:
      policies:
        actions/*: ref-pin
        "<owner>/*": ref-pin
