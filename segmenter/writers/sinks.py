from segmenter.writers.destinations import Destination, write_all, write_predictions  # noqa: F401


def write_output(predictions, place, output_format, guard):
    write_all(predictions, [Destination(place, output_format)], guard)
