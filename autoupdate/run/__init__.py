"""The daily job. `pipeline.py` calls the other modules in order."""
