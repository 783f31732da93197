from segmenter.targets.target import UNKNOWN_LABEL, Annotation

__all__ = ["UNKNOWN_LABEL", "Annotation"]
