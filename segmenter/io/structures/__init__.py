"""The protein chains of PDB and mmCIF files, as any program writes them."""

from segmenter.io.structures.reader import holds_structure, is_structure, read_chains

__all__ = ["holds_structure", "is_structure", "read_chains"]
