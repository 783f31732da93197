"""The last stage: a hidden Markov model turns each residue's posteriors into one legal path of classes.

`durations` unfolds a target's grammar into HMM states and holds their transition probabilities, and `decoder`
finds the best path, with hmmlearn or with the loops in `sparse`. `topology` also sums over all paths, for
the probabilities of its calls about a whole protein.
"""
