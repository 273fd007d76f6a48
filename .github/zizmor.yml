rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions go by release tag. Anything else needs a commit.
        actions/*: ref-pin
        "*": hash-pin
