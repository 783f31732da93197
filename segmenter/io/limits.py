"""Every limit on input files. docs/inputs.md lists them, and a test keeps the two in step."""

# Any text file
MAX_LINE_LENGTH = 8_000_000
MAX_BLANK_LINES = 10_000_000  # in a row
MAX_EXPANSION = 1_000  # times the compressed size, once past FREELY_EXPANDED_BYTES
FREELY_EXPANDED_BYTES = 1_000_000_000

# A record
MAX_RESIDUES = 1_000_000
MAX_RECORD_TEXT = 4_000_000  # leaves room for numbering, blanks and gaps
MAX_ID_LENGTH = 1_000  # tables repeat the id on every row
MAX_DESCRIPTION_LENGTH = 1_000_000  # NCBI's nr joins the titles of identical proteins
MAX_ENTRY_TEXT = 50_000_000  # GenBank or EMBL without bases; a human chromosome's annotation fits
MAX_ENTRY_LINES = 2_000_000

# A profile or alignment
MAX_PROFILE_LENGTH = 100_000
MAX_MATRIX_LINES = 1_000_000
MAX_ALIGNMENT_ROWS = 1_000_000
MAX_ALIGNMENT_LINES = 10_000_000
MAX_ALIGNMENT_TEXT = 2_000_000_000
MAX_HELD_ROWS = 50_000  # a deeper or larger alignment is sampled
MAX_HELD_TEXT = 64_000_000
MAX_PROFILE_FILE_TEXT = 256_000_000  # held of all the alignments in one file given as --profile

# Structures and labelled data
MAX_STRUCTURE_TEXT = 100_000_000  # of a PDB trajectory, only the first frame counts
MAX_ATOMS = 500_000  # other than water; a ribosome has up to 300,000
MAX_CIF_VALUES = 12_000_000
MAX_ASSIGNED_RESIDUES = 50_000  # in a structure given to mkdssp, whose time grows with the square
MAX_LABELLED_TEXT = 400_000_000  # a file, or all those of a zip archive
MAX_LABELLED_LINES = 20_000_000
MAX_LABELLED_CHAINS = 500_000  # in a file
