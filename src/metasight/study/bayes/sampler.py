"""The hierarchical model's posterior, by Gibbs and Metropolis steps on all chains at once.

Dataset i's differences are jointly normal with mean delta_i, variance sigma_i^2 and correlation
rho. The delta_i are Student t (freedom, location, scale), written as a normal whose precision
has a gamma-distributed weight. The priors are those of baycomp 1.0.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import gammaln, logsumexp, ndtr, ndtri

from metasight.study.bayes.result import CHAINS

_WARM_UP = 200
_PRIOR_WIDTH = 1000


@dataclass(frozen=True)
class Rows:
    """Each dataset's mean and standard deviation (ddof 0) over its `count` differences."""

    means: np.ndarray
    spreads: np.ndarray
    count: int
    rho: float
    largest: float


def sample(rows: Rows, length: int, rng: np.random.Generator) -> np.ndarray:
    """Location, scale and degrees of freedom, as (3, length, chains)."""
    chains = _Chains(rows, rng)
    kept = np.empty((3, _WARM_UP + length, CHAINS))
    for sweep in range(_WARM_UP + length):
        chains.sweep()
        kept[:, sweep] = chains.location, chains.scale, chains.freedom
    return kept[:, _WARM_UP:]


class _Chains:
    """Arrays are (chains,) or (datasets, chains)."""

    def __init__(self, rows: Rows, rng: np.random.Generator) -> None:
        self.rows, self.rng = rows, rng
        self.means = rows.means[:, None]
        self.shape = (len(rows.means), CHAINS)
        within = rows.spreads.mean()
        between = rows.means.std() if np.ptp(rows.means) > 1e-9 else within
        self.most_scale = _PRIOR_WIDTH * between
        self.most_variance = (_PRIOR_WIDTH * within) ** 2
        self.squares = rows.count * rows.spreads[:, None] ** 2 / (1 - rows.rho)
        # A row's mean has variance sigma^2 times this.
        self.mean_share = (1 + (rows.count - 1) * rows.rho) / rows.count
        # Scattered starts, so that R-hat can tell when the chains have not met.
        self.location = np.median(rows.means) + between * rng.normal(size=CHAINS)
        self.scale = between * np.exp(rng.uniform(-2, 2, CHAINS))
        self.freedom = 1 + np.exp(rng.uniform(-1, 4, CHAINS))
        self.weights = np.ones(self.shape)
        self.variances = self.weights * np.minimum(self.squares / rows.count, self.most_variance)

    def sweep(self) -> None:
        # The first two steps integrate the deltas out. Given them, a small scale and deltas
        # close together would hold each other in place.
        noise = self.mean_share * self.variances
        self._move_scale(noise)
        prior = self.scale**2 / self.weights
        self._draw_location(1 / (noise + prior))
        pull = prior / (prior + noise)
        offsets = pull * (self.means - self.location)
        offsets += np.sqrt(pull * noise) * self.rng.standard_normal(self.shape)
        self._draw_variances(self.location + offsets)
        self._move_tails(offsets**2)
        gammas = self.rng.standard_gamma((self.freedom + 1) / 2, self.shape)
        self.weights = 2 * gammas / (self.freedom + (offsets / self.scale) ** 2)

    def _move_scale(self, noise: np.ndarray) -> None:
        squared = (self.means - self.location) ** 2

        def log_density(scale: np.ndarray) -> np.ndarray:
            total = noise + scale**2 / self.weights
            return np.log(scale) - (np.log(total) + squared / total).sum(axis=0) / 2

        now = log_density(self.scale)
        # One step for a well-determined scale, and one for a scale that may be near zero.
        for step in (2 / np.sqrt(self.shape[0]), 2):
            proposed = self.scale * np.exp(step * self.rng.standard_normal(CHAINS))
            then = log_density(proposed)
            accept = self._accepts(then - now) & (proposed < self.most_scale)
            self.scale, now = np.where(accept, proposed, self.scale), np.where(accept, then, now)

    def _draw_location(self, precisions: np.ndarray) -> None:
        total = precisions.sum(axis=0)
        centre, spread = (precisions * self.means).sum(axis=0) / total, total**-0.5
        low, high = (ndtr((end * self.rows.largest - centre) / spread) for end in (-1, 1))
        self.location = centre + spread * ndtri(low + (high - low) * self.rng.random(CHAINS))

    def _draw_variances(self, deltas: np.ndarray) -> None:
        squares = self.squares + (self.means - deltas) ** 2 / self.mean_share
        drawn = squares / 2 / self.rng.standard_gamma((self.rows.count - 1) / 2, self.shape)
        self.variances = np.where(drawn < self.most_variance, drawn, self.variances)

    def _move_tails(self, squared: np.ndarray) -> None:
        """Scale and freedom together, with the weights integrated out: each can mimic the other."""

        def log_density(scale: np.ndarray, freedom: np.ndarray) -> np.ndarray:
            half = (freedom + 1) / 2
            each = gammaln(half) - gammaln(freedom / 2) - np.log(scale * np.sqrt(freedom))
            prior = np.interp(np.log(freedom - 1), *_freedom_prior(), left=-np.inf, right=-np.inf)
            tails = np.log1p(squared / (freedom * scale**2)).sum(axis=0)
            return prior + np.log(scale) + len(squared) * each - half * tails

        now = log_density(self.scale, self.freedom)
        short = min(1, 1.5 / np.sqrt(len(squared)))
        for step in (min(5 * short, 2), 2, min(5 * short, 2)):
            shared, own = self.rng.standard_normal((2, CHAINS))
            scale = self.scale * np.exp(0.6 * short * (shared + own))
            freedom = 1 + (self.freedom - 1) * np.exp(step * shared)
            then = log_density(scale, freedom)
            accept = self._accepts(then - now) & (scale < self.most_scale)
            self.scale[accept], self.freedom[accept] = scale[accept], freedom[accept]
            now[accept] = then[accept]

    def _accepts(self, gain: np.ndarray) -> np.ndarray:
        return gain > -self.rng.standard_exponential(CHAINS)


@cache
def _freedom_prior() -> tuple[np.ndarray, np.ndarray]:
    """The log density of log(freedom - 1) on a grid, up to a constant.

    freedom - 1 is gamma with shape uniform in (1, 2) and rate uniform in (0.01, 0.1).
    """
    logs = np.linspace(-14, 8, 221)
    midpoints = (np.arange(24) + 0.5) / 24
    shape, rate = 1 + midpoints[:, None, None], 0.01 + 0.09 * midpoints[:, None]
    density = shape * (np.log(rate) + logs) - rate * np.exp(logs) - gammaln(shape)
    return logs, logsumexp(density, axis=(0, 1))
