from segmenter.writers.contents import Contents as Layout  # noqa: F401
