"""Finds `.dvc` files, reads their settings and edits them in place."""
