"""Small invented GenBank and UniProt entries."""

GENBANK = """\
LOCUS       ZZ000001                  30 bp    DNA     linear   SYN 01-JAN-2020
DEFINITION  Invented construct.
ACCESSION   ZZ000001
VERSION     ZZ000001.1
FEATURES             Location/Qualifiers
     source          1..30
     CDS             1..15
                     /protein_id="ZZA00001.1"
                     /product="first protein"
                     /translation="MK
                     VL"
     CDS             16..21
                     /locus_tag="Z_2"
                     /pseudo
     CDS             complement(22..30)
                     /translation="MW"
ORIGIN
        1 atgaaagttc tgtaaatgta attaccacat
//
"""
GENPEPT = """\
LOCUS       ZZA00002                  12 aa            linear   SYN 01-JAN-2020
DEFINITION  Invented protein.
ACCESSION   ZZA00002
VERSION     ZZA00002.1
FEATURES             Location/Qualifiers
     CDS             1..12
                     /coded_by="ZZ000002.1:1..39"
ORIGIN
        1 mseellkkal el
//
"""
UNIPROT = """\
ID   DEMO_SYNTH              Reviewed;          12 AA.
AC   X0TST1;
DE   RecName: Full=Invented protein;
OS   synthetic construct.
OX   NCBI_TaxID=32630;
SQ   SEQUENCE   12 AA;  1404 MW;  0000000000000000 CRC64;
     MSEELLKKAL EL
//
"""
