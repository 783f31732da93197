"""Tools that build and measure the bundled models. Run one from the root with `python -m`."""
