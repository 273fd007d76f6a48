"""Whether a change looks safe. Each check is a pure function of what was measured, the settings and the history."""
