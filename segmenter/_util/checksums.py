from segmenter._util.caches import crc32_of

__all__ = ["crc32_of"]
