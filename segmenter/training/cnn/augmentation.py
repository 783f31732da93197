"""Invented relatives and alignments, drawn from a family's frequencies. Arrays are (chains, L, ...)."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segmenter.alphabet import UNKNOWN
from segmenter.profiles import scoring


def one_hot(codes: Tensor) -> Tensor:
    return (codes[..., None] == torch.arange(UNKNOWN, device=codes.device)).float()


def _for_each_chain(codes: Tensor) -> Tensor:
    return torch.rand(len(codes), 1, 1, device=codes.device)


def mutated(codes: Tensor, frequencies: Tensor, most: float) -> Tensor:
    """A random share of the letters redrawn where the frequencies are known, and a rare unknown."""
    draws = torch.rand(3, *codes.shape, device=codes.device)
    redrawn = (frequencies.cumsum(-1) < draws[0, ..., None]).sum(-1)
    is_redrawn = (draws[1] < most * _for_each_chain(codes)[..., 0]) & (redrawn < UNKNOWN)
    return torch.where(is_redrawn, redrawn, codes).masked_fill(draws[2] < 0.002, UNKNOWN)


def substitutions(codes: Tensor) -> Tensor:
    """BLOSUM62's frequencies, in the place of a family's. An unknown letter has none."""
    return one_hot(codes) @ _tables(codes.device)[2]


def whole_profile(codes: Tensor, frequencies: Tensor) -> Tensor:
    return scores_of_frequencies(frequencies + one_hot(codes) * (frequencies.sum(-1, keepdim=True) == 0))


def sampled_profile(codes: Tensor, frequencies: Tensor, shallow: float) -> Tensor:
    """Scores of the whole family or, for a share of the chains, of 1 to 1,000 rows drawn from it."""
    query, draw = one_hot(codes), lambda: _for_each_chain(codes)
    rows = torch.exp(draw() * torch.where(draw() < 0.35, math.log(1000), math.log(30))) * (draw() > 0.15)
    divergence = (0.1 + 1.4 * draw()).clamp(max=1)  # a small database often holds only close relatives
    hits = torch.poisson(rows * torch.lerp(query, frequencies, divergence).clamp(min=0))
    # Some alignments cover only a part of the query.
    place = torch.linspace(0, 1, codes.shape[1], device=codes.device)[:, None]
    is_covered = ((place > 1.5 * draw() - 0.25) != (place > 1.5 * draw() - 0.25)) | (draw() > 0.3)
    counts = torch.where(draw() < shallow, query + hits * is_covered, frequencies)
    scores = whole_profile(codes, counts)
    return torch.where(draw() < 0.25, scores.round(), scores)  # a PSSM file holds whole numbers


@cache
def _tables(device: torch.device) -> list[Tensor]:
    count = scoring.NEIGHBOURS + 1
    observations = np.interp(np.arange(UNKNOWN * count + 1) / count, scoring.EXPECTED_VARIETY, scoring.DRAWS)
    tables = (observations, scoring.BACKGROUND, scoring.substitution_probabilities())
    return [torch.tensor(table, dtype=torch.float32, device=device) for table in tables]


def scores_of_frequencies(frequencies: Tensor) -> Tensor:
    """The package's function of this name, for a batch of chains longer than ten residues."""
    observations, background, blosum = _tables(frequencies.device)
    reach = scoring.NEIGHBOURS
    distinct = functional.pad((frequencies > 0).sum(-1).float(), (reach, reach), mode="reflect")
    variety = distinct.unfold(1, 2 * reach + 1, 1).topk(reach + 1).values.sum(-1, keepdim=True)
    evidence = observations[variety.long()] - 1
    totals = frequencies.sum(-1, keepdim=True)
    observed = torch.where(totals > 0, frequencies / totals, background)
    smoothed = (evidence * observed + 5.5 * background) / (evidence + 5.5)
    entropy = (smoothed * (smoothed / background).log()).sum(-1, keepdim=True).clamp(min=1e-9)
    share = (0.0457 / entropy**0.8).clamp(max=1 - 1e-6)
    blend = torch.lerp(observed @ blosum, observed, evidence / (evidence + 500 * share / (1 - share)))
    return ((blend / background).log() / scoring.LAMBDA).clamp(min=scoring.LOWEST_SCORE)


def split_scores(scores: Tensor) -> Tensor:
    return torch.cat([scores.clamp(-8, 0), (scores.clamp(min=0) / 4).tanh()], dim=-1)
