"""Making profiles: searching a database for homologues, and turning an alignment into scores.

A profile has shape (L, 20). It says, for each residue, how much more often each amino acid is seen at that
place in the family than by chance. The readers of profile and alignment files are in `segmenter.io.profiles`.
"""
