"""Linear ensemble methods (LEMs): the stage that combines several classifiers' probabilities into one set.

The input P has shape (n, N, Q): for each of n examples, the probabilities that N calibrated classifiers give
to Q classes. The output, shape (n, Q), is the multivariate linear model of Guermeur (2013), Definition 4:

    g_k = sum_j sum_l beta_kjl P_jl        with beta_kjl = Theta_j theta_kjl  (Proposition 4)

Theta (N,) weights the classifiers, and each theta[:, j, l] shares classifier j's probability of class l among
the classes. Both sum to 1, so g is a vector of probabilities whatever the input. A weighted mean of the
classifiers is the special case in which each probability stays with its own class. There are only N Q^2
parameters, so the ensemble hardly overfits.

In the cascade, the classifiers are every machine at every offset of a window, so the LEM also smooths along
the chain. The estimator here finds beta; the cascade stores it, and applies it in a compiled loop of its own.

    losses        what is minimised
    polytope      the set that beta must lie in, and the projection on it
    estimator     the two together, as a scikit-learn classifier
"""

from segmenter.ensemble.estimator import LinearEnsemble

__all__ = ["LinearEnsemble"]
