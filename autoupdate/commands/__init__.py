"""Every verb but `run` and `put`."""
