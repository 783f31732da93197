"""Templates: relatives of known structure, found by a search in Numba and turned into a track."""

from segmenter.templates.search import TemplateSearch

__all__ = ["TemplateSearch"]
