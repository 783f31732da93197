from segmenter._util.text import table

__all__ = ["table"]
