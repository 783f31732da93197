"""A model: the fitted stages, joined."""

from segmenter.cascade.model import Model

__all__ = ["Model"]
