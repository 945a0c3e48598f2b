"""Series models that release 0.1.0 stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from events.cases import bump

from metasight import events

HERE = Path(__file__).parent


def released_series(seed):
    """Uneven times, gaps, a symbolic channel and a counter. They are made without NumPy's
    distributions, whose streams may change, since stored predictions depend on them."""
    frames = []
    for case in range(8):
        steps = np.arange(40 + 3 * case)
        noise = np.sin(steps * steps * (1.7 + case + 10 * seed))
        flow = 0.4 * noise + case % 2 * 2 * bump(len(steps), 0.6, 0.1)
        columns = {
            "flow": np.where(steps % 11 == 5, np.nan, flow.round(3)),
            "valve": np.where(steps < 8 + 4 * (case % 3), "open", "shut"),
            "counter": steps + 100 * case,
        }
        frames.append(pd.DataFrame(columns, (0.5 * steps + 0.1 * noise).round(2)))
    return frames, np.resize(["calm", "peak"], 8)


@pytest.mark.parametrize("name", ["short", "full"])
def test_a_model_of_the_first_release_predicts_as_it_did(name, tmp_path):
    expected = json.loads((HERE / "series_expected.json").read_text(encoding="utf-8"))[name]
    cases = released_series(1)[0]
    model = events.EventClassifier.load(HERE / f"series_{name}.npz")
    model.save(tmp_path / "again.npz")
    for opened in (model, events.load(tmp_path / "again.npz")):
        np.testing.assert_allclose(opened.predict_proba(cases), expected["probabilities"])
        assert opened.rules() == expected["rules"]
        assert str(opened.explain(cases[1])) == expected["explanation"]
        assert opened.familiar([cases[0], cases[0].iloc[::3]]).tolist() == [True, False]
