"""Templates: relatives of known structure, found by a search in Numba and turned into a track."""

from segmenter.templates.search import TemplateSearch, families_of

__all__ = ["TemplateSearch", "families_of"]
