from segmenter._util.text import printable

__all__ = ["printable"]
