"""Each function's own random numbers, so that asking for other measures changes no value."""

import zlib
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


def generator(seed: int, name: str) -> np.random.Generator:
    """That of `default_rng`, whose mixing of the seed takes longer than most small measures."""
    mixed: Any = _Remembered(seed, zlib.crc32(name.encode()))
    return np.random.Generator(np.random.PCG64(mixed))


@lru_cache(maxsize=256)
def draws(seed: int, name: str, below: int, count: int) -> tuple[int, ...]:
    """That generator's first whole numbers. Table after table asks for the same ones."""
    return tuple(generator(seed, name).integers(below, size=count).tolist())


class _Remembered(ISpawnableSeedSequence):
    def __init__(self, *entropy: int) -> None:
        self.entropy = entropy

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return _state(self.entropy, n_words, dtype).copy()

    def spawn(self, n_children: int) -> list[Any]:
        return self._sequence.spawn(n_children)

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy)


@lru_cache(maxsize=256)
def _state(entropy: tuple[int, ...], words: int, dtype: Any) -> np.ndarray:
    return np.random.SeedSequence(entropy).generate_state(words, dtype)
