"""Text: how its words go with the target, and its length."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import LinearOperator, lsqr

from metasight.table.columns import Columns, level_codes
from metasight.table.encoders.training import Output, Training, numbered

_MOST_WORDS = 50_000
# Chinese and Japanese have no spaces, so there each character is a word.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}])"
_NOT_A_WORD = r"[^\pL\pN\pM]+"
# A word is telling at this many standard errors: few of thousands pass by chance.
_TELLING = 3.5
_MOST_INDICATORS = 8
# Ridge regression has all but converged by then.
_STEPS = 20


@dataclass(frozen=True)
class _Scores:
    """Two ridge regressions: on all words, for many weak hints, and on the telling ones alone."""

    vocabulary: pd.Index
    rarity: np.ndarray
    weights: tuple[np.ndarray, np.ndarray]
    indicated: np.ndarray

    @classmethod
    def fit(cls, texts: Texts, training: Training) -> tuple[Self, np.ndarray]:
        held = np.bincount(texts.words, texts.counts[texts.owners], len(texts.vocabulary))
        commonest = np.argsort(-held, kind="stable")[:_MOST_WORDS]
        commonest = commonest[held[commonest] > 1]
        vocabulary = texts.vocabulary[commonest]
        rarity = np.log((1 + len(texts.of_row)) / held[commonest]) + 1
        present, weighed = texts.matrices(vocabulary, rarity)
        targets = training.targets
        scores = np.zeros((len(targets), 2 * targets.shape[1]))
        for fold in np.unique(training.folds):
            inside = training.folds == fold
            if not inside.all():
                weights = _regressions(present[~inside], weighed[~inside], targets[~inside])
                scores[inside] = _predicted(present[inside], weighed[inside], weights)
        evidence = _evidence(present, targets).max(axis=1, initial=0)
        indicated = np.argsort(-evidence, kind="stable")[:_MOST_INDICATORS]
        indicated = indicated[evidence[indicated] > _TELLING]
        fitted = cls(vocabulary, rarity, _regressions(present, weighed, targets), indicated)
        return fitted, fitted._joined(scores, present, texts)

    def apply(self, texts: Texts) -> np.ndarray:
        present, weighed = texts.matrices(self.vocabulary, self.rarity)
        return self._joined(_predicted(present, weighed, self.weights), present, texts)

    def names(self, name: str) -> list[str]:
        count = self.weights[0].shape[1]
        return [
            *numbered(f"{name}: all words", count),
            *numbered(f"{name}: telling words", count),
            *(f"{name} has {word}" for word in self.vocabulary[self.indicated]),
            f"{name}: length",
        ]

    def _joined(self, scores: np.ndarray, present: csr_array, texts: Texts) -> np.ndarray:
        return np.column_stack([scores, present[:, self.indicated].toarray(), texts.lengths])


@dataclass(frozen=True)
class Words:
    uses_target: ClassVar = True
    scores: tuple[_Scores, ...]

    @classmethod
    def fit(cls, columns: Columns, training: Training) -> tuple[Self, np.ndarray]:
        scores, parts = zip(*(_Scores.fit(t, training) for t in _texts(columns)), strict=True)
        return cls(scores), np.hstack(parts)

    def apply(self, columns: Columns) -> np.ndarray:
        pairs = zip(self.scores, _texts(columns), strict=True)
        return np.hstack([scores.apply(texts) for scores, texts in pairs])

    def outputs(self, columns: Columns) -> list[Output]:
        named = enumerate(columns.names)
        return [Output(output, at) for at, name in named for output in self.scores[at].names(name)]


class Texts:
    """One column's distinct texts, split once. Text `owners[i]` holds the word `words[i]`."""

    def __init__(self, column: np.ndarray, levels: tuple[str, ...]) -> None:
        self.of_row, codes = pd.factorize(level_codes(column))
        self.counts = np.bincount(self.of_row)
        texts = pa.array(
            [levels[code] if code >= 0 else "" for code in codes.tolist()], pa.string()
        )
        spaced = pc.replace_substring_regex(pc.utf8_lower(texts), _UNSPACED, r" \1 ")
        split = pc.ascii_split_whitespace(pc.replace_substring_regex(spaced, _NOT_A_WORD, " "))
        flat = pc.list_flatten(split)
        filled = pc.not_equal(flat, "")
        coded = flat.filter(filled).dictionary_encode()
        owners = pc.list_parent_indices(split).filter(filled).to_numpy().astype(np.int64)
        self.vocabulary = pd.Index(coded.dictionary.to_pandas())
        self.lengths = np.log1p(np.bincount(owners, minlength=len(codes)))[self.of_row]
        width = max(len(self.vocabulary), 1)
        pairs = np.unique(owners * width + coded.indices.to_numpy())
        self.owners, self.words = np.divmod(pairs, width)

    def matrices(self, vocabulary: pd.Index, rarity: np.ndarray) -> tuple[csr_array, csr_array]:
        """(rows, words): 1 where present; and weighed by rarity, each row to length 1."""
        words = vocabulary.get_indexer(self.vocabulary)[self.words]
        owners, words = self.owners[words >= 0], words[words >= 0]
        lengths = np.sqrt(np.bincount(owners, rarity[words] ** 2))
        shape = (len(self.counts), len(vocabulary))
        present = csr_array((np.ones(len(words)), (owners, words)), shape)
        weighed = csr_array((rarity[words] / lengths[owners], (owners, words)), shape)
        return present[self.of_row], weighed[self.of_row]


def telling_words(column: Columns, training: Training) -> dict[str, np.ndarray]:
    """The words of one column that go most with the target, each with the rows that hold it."""
    texts = _texts(column)[0]
    fitted = _Scores.fit(texts, training)[0]
    present = texts.matrices(fitted.vocabulary, fitted.rarity)[0][:, fitted.indicated].toarray()
    return dict(zip(fitted.vocabulary[fitted.indicated], present.T > 0, strict=True))


def _texts(columns: Columns) -> list[Texts]:
    pairs = zip(columns.values.T, columns.levels, strict=True)
    return [Texts(column, levels or ()) for column, levels in pairs]


def _evidence(present: csr_array, targets: np.ndarray) -> np.ndarray:
    """(words, targets): standard errors by which the rows with a word differ from the rest."""
    held = present.sum(axis=0)[:, None]
    variance = held * (1 - held / len(targets)) * targets.var(axis=0)
    return np.abs(present.T @ (targets - targets.mean(axis=0))) / np.sqrt(variance + 1)


def _regressions(
    present: csr_array, weighed: csr_array, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights, with the intercept last, for the weighed words and for the telling ones."""
    telling = np.flatnonzero(_evidence(present, targets).max(axis=1, initial=0) > _TELLING)
    few = np.zeros((present.shape[1] + 1, targets.shape[1]))
    few[[*telling, -1]] = _ridge(present[:, telling], targets)
    return _ridge(weighed, targets), few


def _ridge(X: csr_array, targets: np.ndarray) -> np.ndarray:
    means, centre = X.sum(axis=0) / X.shape[0], targets.mean(axis=0)
    weights = np.zeros((X.shape[1], targets.shape[1]))
    if X.shape[1]:
        transposed = X.T
        centred = LinearOperator(
            X.shape,
            matvec=lambda w: X @ w - means @ w,
            rmatvec=lambda r: transposed @ r - means * r.sum(),
            dtype=float,
        )
        for at, target in enumerate((targets - centre).T):
            weights[:, at] = lsqr(centred, target, damp=1, iter_lim=_STEPS, atol=1e-3, btol=1e-3)[0]
    # The targets' own mean is left out: it would show each fold's mix of labels.
    return np.vstack([weights, -means @ weights])


def _predicted(
    present: csr_array, weighed: csr_array, weights: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    pairs = zip((weighed, present), weights, strict=True)
    return np.hstack([X @ slopes[:-1] + slopes[-1] for X, slopes in pairs])
