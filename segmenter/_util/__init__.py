"""Plumbing that knows nothing about proteins."""
