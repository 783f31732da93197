"""The names of the multi-class SVMs, for code that must not pay for importing their solver."""

MACHINES = ("ww", "cs", "llw", "msvm2", "maxnorm")
