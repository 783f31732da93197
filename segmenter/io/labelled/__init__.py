"""Chains with their observed structure, for training, evaluation and templates."""

from segmenter.io.labelled.dataset import Data, as_chains, read_labelled, read_template_file
from segmenter.io.labelled.documents import template_files

__all__ = ["Data", "as_chains", "read_labelled", "read_template_file", "template_files"]
