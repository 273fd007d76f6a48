"""The steps of a run, in the order that `pipeline.py` calls them. No step imports another."""
