import zlib

import numpy as np
import pytest

from metasight.measures.streams import generator


@pytest.mark.parametrize("seed", [0, 7, 2**40])
def test_a_stream_and_its_children_are_numpys_own_every_time(seed):
    for _ in range(2):
        ours, theirs = generator(seed, "tree"), np.random.default_rng([seed, zlib.crc32(b"tree")])
        assert ours.random(3).tolist() == theirs.random(3).tolist()
        for _ in range(2):
            assert ours.spawn(2)[1].random() == theirs.spawn(2)[1].random()
