rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions go by release tag. Anything else needs a commit.
        actions/*: ref-pin
        "*": hash-pin
  # Environments need a paid plan in a private repository, and the review must read the store from any branch.
  secrets-outside-env:
    disable: true
