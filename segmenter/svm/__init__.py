"""Multi-class support vector machines (M-SVMs): the stage that turns features into a score for each class.

An M-SVM learns all Q classes in one optimisation problem, instead of voting among two-class machines. From n
examples of D features, shape (n, D), and their labels, shape (n,), it finds the scores

    h_k(x) = <w_k, phi(x)> + b_k        for each class k, so shape (n, Q)

where phi is the kernel's feature map. The highest score wins. Scores are not probabilities: those come from
`segmenter.calibration`. In the cascade, an example is a window of residues.

Four of the machines are instances of Problem 1 in Guermeur, "Combining Multi-class SVMs with Linear Ensemble
Methods that Estimate the Class Posterior Probabilities" (2013). The fifth is Problem 4 in Guermeur et al.,
"Bounds on the Risk for M-SVMs" (2005). Neither paper gives a solver; ours is block coordinate ascent on the
dual. The modules are best read in this order:

    problem       the primal and the dual
    loops         the compiled update of one example's dual variables
    ascent        the outer loop, the biases and the stopping rule
    solver        training on explicit features, which the cascade uses
    nystrom       explicit features for any kernel
    exact         training on the kernel itself
    estimator     all of these as one scikit-learn classifier
"""

from segmenter.svm.estimator import MSVC

__all__ = ["MSVC"]
