"""Proposals: what to do, the branch that carries it, and its pull request."""
