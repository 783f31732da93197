"""Chains with their observed structure, for training, evaluation and templates."""
