"""Pictures of predictions. Their public names are in `segmenter.plot`."""
