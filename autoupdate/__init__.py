"""Keeps the datasets of a git repository current."""
