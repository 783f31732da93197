"""Writing predictions.

`formats` is the table of formats, and `kinds` says what each kind of format can do. `sinks` sends one stream
of predictions to any number of `destinations`. Most other modules render one format, or a family of them.
"""
