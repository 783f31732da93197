"""The protein chains of PDB and mmCIF files, as any program writes them."""

from segmenter.io.structures.reader import is_structure, read_chains

__all__ = ["is_structure", "read_chains"]
