"""git's plumbing: a repository, the remote that it talks to, and the files of a commit."""
