"""Writing predictions: the table of formats, their renderers, and the places they go."""
