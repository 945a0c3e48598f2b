"""Bayesian comparisons of two methods (Benavoli et al. 2017; Corani et al. 2017).

Each test gives (left, rope, right): the probabilities that the first method scores higher, that
the two differ by no more than `rope`, and that the second scores higher.
"""

from metasight.study.bayes.correlated import correlated_t, hierarchical
from metasight.study.bayes.nonparametric import sign, signed_rank
from metasight.study.bayes.result import Comparison, Convergence

__all__ = ["Comparison", "Convergence", "correlated_t", "hierarchical", "sign", "signed_rank"]
