"""Chains with their observed structure, for training and evaluation."""

from segmenter.io.labelled.dataset import read_labelled

__all__ = ["read_labelled"]
