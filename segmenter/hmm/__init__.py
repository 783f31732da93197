"""The last stage: a hidden Markov model turns each residue's posteriors into one legal path of classes.

`durations` unfolds a target's grammar into HMM states and holds their transition probabilities, `estimation`
counts those in labels, and `decoder` finds the best path, with hmmlearn or with the loop in `sparse`.
"""
