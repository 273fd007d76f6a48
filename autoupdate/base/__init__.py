"""Plumbing that knows nothing of snapshots: errors, logs, masking, limits, the clock and hashing."""
