import zlib

import numpy as np
import pytest

from metasight.measures.streams import draws, generator


@pytest.mark.parametrize("seed", [0, 7, 2**40])
def test_a_stream_and_its_children_are_numpys_own_every_time(seed):
    for _ in range(2):
        ours, theirs = generator(seed, "tree"), np.random.default_rng([seed, zlib.crc32(b"tree")])
        assert ours.random(3).tolist() == theirs.random(3).tolist()
        for _ in range(2):
            assert ours.spawn(2)[1].random() == theirs.spawn(2)[1].random()


@pytest.mark.parametrize("below", [1, 7, 2**31])
def test_remembered_draws_are_the_streams_own(below):
    assert draws(3, "tree", below, 1) == (generator(3, "tree").integers(below),)
    assert draws(3, "tree", below, 5) == tuple(generator(3, "tree").integers(below, size=5))
