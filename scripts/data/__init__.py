"""Preparing the public data sets and the template library."""
