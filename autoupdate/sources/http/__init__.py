"""HTTP, for every source that speaks it."""
