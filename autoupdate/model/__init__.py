"""Options, results, commit trailers and run state, as plain types."""
