from segmenter.writers.formats import listing_options as segment_options  # noqa: F401
