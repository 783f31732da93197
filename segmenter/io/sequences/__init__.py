"""Proteins from files of sequences, and from Python's objects."""
