"""The protein chains of PDB and mmCIF files, as any program writes them."""
