"""States, accessibility, angles and disorder from PDB and mmCIF structures."""

import math
import re
from collections.abc import Mapping
from itertools import compress

import gemmi
import numpy as np
from scipy.spatial import KDTree

from segmenter.apps import ProgramError, mkdssp
from segmenter.errors import InputError
from segmenter.io.entries import warn
from segmenter.io.labelled.chains import Request
from segmenter.io.labelled.documents import Document
from segmenter.io.labelled.dssp import Observation, chains_of_summary, observations_in, observed_chain
from segmenter.io.limits import MAX_ASSIGNED_RESIDUES
from segmenter.io.residues import placeholder_warning
from segmenter.io.structures.atoms import Contents
from segmenter.io.structures.mmcif import parse_mmcif
from segmenter.io.structures.reader import Chain, read_structure
from segmenter.io.structures.sites import BACKBONE, LONGEST_BOND, Site
from segmenter.records import LabelledProtein

_UNKNOWN = Observation()
_ALL_MODELLED = ("NMR", "SCATTERING")  # methods whose models include the mobile residues
_MODELLER = "THEORETICAL MODEL, MODELLER"  # its B column holds violations of restraints
_CONTACT = 10  # angstroms between alpha carbons
_CLEAR_CORRELATION = 0.3


def read_labelled_structure(document: Document, request: Request) -> list[LabelledProtein]:
    source, min_plddt = document.source, request.min_plddt
    text = "".join(block for _, block in document.blocks)
    is_bare = "_dssp_struct_summary." in text and not re.search("(?i)_atom_site.Cartn", text)
    may_be_bare = min_plddt is None or request.if_predicted
    if is_bare and may_be_bare and (summarised := chains_of_summary(parse_mmcif(text), source)):
        return summarised
    chains, contents = read_structure(text, source)
    sites = [site for chain in chains for site in chain.sites if site and site.has_backbone]
    if not sites:
        raise InputError("the structure has no protein chain with a complete backbone (N, CA, C, O)")
    for chain in chains:
        if warning := placeholder_warning(chain.protein.sequence, is_structure=True):
            warn(f"{chain.protein.id}: {warning}", source)
    if request.if_predicted and (_MODELLER in text or not _has_plddt(sites, contents)):
        min_plddt = None
    doubted = set() if min_plddt is None else _below(min_plddt, sites, contents, source)
    if not (observed := _observe(contents, sites)):
        raise InputError("DSSP assigned a state to none of the structure's residues")
    # A model of the backbone alone leaves every residue exposed.
    large = [site.has_side_chain for site in sites if site.letter not in "GAX"]
    has_areas = 2 * sum(large) >= len(large)
    has_disorder = min_plddt is None and _shows_disorder(chains, contents, source)
    trusted = {site: found for site, found in observed.items() if site not in doubted}
    assigned = (chain for chain in chains if any(site in observed for site in chain.sites))
    return [_labelled(chain, trusted, has_areas, has_disorder and chain.is_whole) for chain in assigned]


def _observe(contents: Contents, sites: list[Site]) -> dict[Site, Observation]:
    """What DSSP has written in the file, and what mkdssp can add."""
    written = None if contents.block is None else observations_in(contents.block, sites)
    if not written:
        return _assign(sites)
    if any(found.area > 0 for found in written.values()) or not mkdssp.is_installed():
        return written
    assigned = _assign(sites)
    return {site: found._replace(area=assigned.get(site, _UNKNOWN).area) for site, found in written.items()}


def _assign(sites: list[Site]) -> dict[Site, Observation]:
    if len(sites) > MAX_ASSIGNED_RESIDUES:
        limit = f"the limit of {MAX_ASSIGNED_RESIDUES:,} for assigning states"
        raise InputError(f"has {len(sites):,} residues, more than {limit}; save fewer chains")
    residues = []
    for site in sites:
        names = (*BACKBONE, *(name for name in site.atoms if name not in BACKBONE))
        residues.append(mkdssp.Residue([site.atoms[name].position for name in names], site.letter == "P"))
    try:
        assigned = mkdssp.assign(residues)
    except ProgramError as error:
        raise InputError(str(error)) from error
    return {site: Observation(*found) for site, found in zip(sites, assigned, strict=True) if found}


def _labelled(
    chain: Chain, observed: Mapping[Site, Observation], has_areas: bool, has_disorder: bool
) -> LabelledProtein:
    found = []
    for before, site, after in zip([None, *chain.sites], chain.sites, [*chain.sites[1:], None], strict=False):
        if site is None or site not in observed:
            found.append(_UNKNOWN)
            continue
        area = observed[site].area if has_areas and site.has_side_chain else math.nan
        phi, psi = _dihedral(before, "C", site, "N CA C"), _dihedral(site, "N CA C", after, "N")
        found.append(Observation(observed[site].state, area, phi, psi))
    disorder = [site is None for site in chain.sites] if has_disorder else None
    return observed_chain(chain.protein, found, disorder=disorder)


def _dihedral(first: Site | None, first_atoms: str, second: Site | None, second_atoms: str) -> float:
    """In degrees, over the named atoms of two residues. NaN unless a peptide bond joins them."""
    if first is None or second is None:
        return math.nan
    if (bond := first.distance("C", second, "N")) is None or bond > LONGEST_BOND:
        return math.nan
    atoms = [first.atoms[name] for name in first_atoms.split()]
    atoms += [second.atoms[name] for name in second_atoms.split()]
    return math.degrees(gemmi.calculate_dihedral(*(gemmi.Position(*atom.position) for atom in atoms)))


def _shows_disorder(chains: list[Chain], contents: Contents, source: str) -> bool:
    """Whether a residue lacks coordinates because the experiment did not see it."""
    if contents.is_prediction or any(method in contents.method for method in _ALL_MODELLED):
        return False
    last = chains[-1]
    if contents.may_be_cut_short and last.is_whole and last.sites[-1] is None:
        remark = "the file has no TER or END after its last atom and may be cut short, so disorder is unknown"
        warn(remark, source)
        return False
    # Without a stated method, a model that lacks no residue is most likely a prediction.
    return bool(contents.method) or any(None in chain.sites for chain in chains if chain.is_whole)


def _has_plddt(sites: list[Site], contents: Contents) -> bool:
    """Whether the B column is pLDDT. ColabFold, ESMFold and Boltz write PDB files that do not say.

    Towards the surface and along side chains, B-factors rise and pLDDT falls.
    """
    scores = np.array([site.atoms["CA"].b_factor for site in sites])
    if contents.method or scores.min() < 0 or not 0 < scores.max() <= 100:
        return False
    if contents.is_prediction:
        return True
    if not 0 < scores.min() < scores.max():  # a placeholder or a flag
        return False
    if scores.max() <= 1:
        return True
    rises = [atom.b_factor - site.atoms["CA"].b_factor for site in sites for atom in site.atoms.values()]
    if np.count_nonzero(rises) > len(sites):
        return bool(np.mean(rises) < 0)
    # One value for each residue, which experiments have only at low resolution.
    carbons = [site.atoms["CA"].position for site in sites]
    packing = KDTree(carbons).query_ball_point(carbons, _CONTACT, return_length=True)
    covariance = np.cov(scores, packing, bias=True)[0, 1]
    return bool(covariance >= -_CLEAR_CORRELATION * scores.std() * packing.std())


def _below(min_plddt: float, sites: list[Site], contents: Contents, source: str) -> set[Site]:
    """The sites whose alpha carbon's B column is lower, on the scale of 0 to 100."""
    scores = np.array([site.atoms["CA"].b_factor for site in sites])
    low, high = scores.min(), scores.max()
    fault = ""
    if contents.method:
        fault = f"it is from an experiment ({contents.method[:40].strip()}), so that holds B-factors"
    elif not 0 <= low <= high <= 100:
        fault = f"its values run from {low:g} to {high:g}, not within 0 to 100"
    elif low == high:
        fault = f"every residue has {low:g} there"
    if fault:
        raise InputError(
            f"cannot take pLDDT from the B column: {fault}; read this file without a minimum pLDDT"
        )
    if not _has_plddt(sites, contents):
        doubt = "the file does not say that it is a prediction, and the values vary as B-factors do"
        warn(f"the B column was taken for pLDDT, but {doubt}", source)
    plddt = np.round(scores * 100 if high <= 1 else scores, 2)  # ESMFold writes fractions
    return set(compress(sites, plddt < min_plddt))
