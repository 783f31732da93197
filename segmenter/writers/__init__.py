"""Showing predictions in files. Nothing here changes a prediction, or decides what is predicted.

`formats` is the table of formats. `destinations` sends one stream of predictions to any number of outputs,
which `files` opens once `guard` has allowed them. Most other modules render one format, or a family of them.
"""
