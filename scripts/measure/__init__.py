"""Measuring accuracy, speed and memory."""
