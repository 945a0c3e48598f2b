import io
import json
import zipfile

import numpy as np
import pytest
from events.cases import late_peak

from metasight import events
from metasight.errors import StoredFileError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    events.EventClassifier(scales=[3]).fit(*late_peak(8)).save(folder / "cases.npz")
    events.EventClassifier(effort="high", scales=[3]).fit(*late_peak(8)).save(folder / "high.npz")
    data = events.make_activities(2, seconds=10, channels=1)
    events.RecordingClassifier().fit(data.X, data.y).save(folder / "timeline.npz")
    return folder


def edited(source, path, member, edit):
    with zipfile.ZipFile(source) as good:
        members = {name: good.read(name) for name in good.namelist()}
    if member == "header":
        edit(header := json.loads(members["header.json"]))
        members["header.json"] = json.dumps(header)
    else:
        array = np.load(io.BytesIO(members[f"{member}.npy"]))
        array.flat[0] = edit
        np.save(buffer := io.BytesIO(), array)
        members[f"{member}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as bad:
        for name, content in members.items():
            bad.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "member", "edit"),
    [
        ("cases", "bounds", np.nan),
        ("cases", "counts", 0),
        ("cases", "slower.changes", np.nan),
        ("cases", "reference.still", np.nan),
        ("cases", "header", lambda header: header["layout"].update(symbolic=[])),
        ("cases", "header", lambda header: header["layout"].update(pace=0)),
        ("cases", "header", lambda header: header["settings"].update(colour=1)),
        ("cases", "header", lambda header: header.pop("layout")),
        ("high", "forest.yes", 0),
        ("high", "forest.condition", 10**6),
        ("high", "forest.roots", -1),
        ("high", "forest.value", np.nan),
        ("timeline", "trees.measure", 10**6),
        ("timeline", "trees.exit", 99),
        ("timeline", "trees.threshold", np.nan),
        ("timeline", "measures.table", -1),
        ("timeline", "smoother.leaving", np.nan),
        ("timeline", "header", lambda header: header["tracks"].update(hop=0)),
        ("timeline", "header", lambda header: header.pop("smoother")),
    ],
)
def test_damaged_models_are_refused(saved, tmp_path, name, member, edit):
    with pytest.raises(StoredFileError, match="damaged"):
        events.load(edited(saved / f"{name}.npz", tmp_path / "bad.npz", member, edit))


def test_a_model_of_another_sort_is_named(saved):
    assert isinstance(events.load(saved / "timeline.npz"), events.RecordingClassifier)
    with pytest.raises(StoredFileError, match="holds a RecordingClassifier"):
        events.EventClassifier.load(saved / "timeline.npz")
