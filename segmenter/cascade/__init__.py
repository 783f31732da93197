"""The fitted stages of one target: arrays in, arrays out."""
