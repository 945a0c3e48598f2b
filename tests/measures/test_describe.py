"""What `describe` accepts and returns, and how a user extends it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from measures.cases import FAMILIES, blobs, differing, everything, one, undefined, unsummarised
from numba.core.dispatcher import Dispatcher
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from metasight.errors import InputError
from metasight.measures import registry
from metasight.measures.describe import describe
from metasight.measures.description import combine
from metasight.measures.extractor import MetaFeatureExtractor
from metasight.measures.plan import measure_of, output_names, settings_key
from metasight.measures.reference import reference
from metasight.measures.registry import Undefined, intermediate, measure, summary
from metasight.measures.sources import SOURCES

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def own_registry():
    registry.load_built_ins()
    before = dict(registry.NODES), dict(registry.SUMMARIES)
    yield
    for entries, kept in zip((registry.NODES, registry.SUMMARIES), before, strict=True):
        for name in entries.keys() - kept.keys():
            del entries[name]
    registry._revision += 1


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_families_have_pymfes_counts():
    assert len(output_names(summaries="mean")) == 73
    assert len(output_names(families="pymfe", summaries="mean")) == 105
    assert len(output_names()) == 165
    assert sum(map(registry.is_built_in, registry.SUMMARIES.values())) == 16


def test_names_are_known_before_any_data(mixed):
    settings = {"families": FAMILIES, "summaries": ["mean", "histogram"]}
    assert list(describe(*mixed, **settings).values.index) == output_names(**settings)
    assert measure_of("cor.histogram.3").meaning.startswith("Absolute Pearson")


def test_every_form_of_input_gives_the_same_values_from_one_compile(mixed):
    X, y = blobs(60)
    X = np.where(X > 20, X.round(), 0)
    expected = everything(X, y)
    frozen = np.asfortranarray(X)
    frozen.setflags(write=False)
    forms = [
        pd.DataFrame(X),
        X.tolist(),
        frozen,
        X.astype("f4"),
        X.astype("i2"),
        sparse.csr_array(X),
    ]
    for form in forms:
        assert not differing(expected, everything(form, pd.Series(y, dtype="int8")))
    for options in ({}, {"scaling": "standard", "criterion": "entropy", "max_depth": 2}):
        for table in (mixed, (X[:, :1], y), (X[:3], y[:3]), (X, X.sum(axis=1) ** 0.7), (X, None)):
            everything(*table, **options)
    recompiled = [
        name
        for home, module in list(sys.modules.items())
        if home.startswith("metasight.measures") and "probe" not in home
        for name, value in vars(module).items()
        if isinstance(value, Dispatcher)
        and name not in ("add_gaps", "ones")
        and len(value.signatures) > 1
    ]
    assert recompiled == []


def test_the_input_is_left_as_it_was():
    X, y = blobs()
    X = np.asfortranarray(X)
    X[0, 0] = np.nan
    before = X.copy()
    everything(X, y, scaling="standard")
    np.testing.assert_array_equal(X, before)
    assert X.flags.writeable


def test_without_labels_the_rest_is_given_and_the_skipped_are_named():
    X, y = blobs()
    found, labelled = everything(X), everything(X, y)
    assert differing(found, labelled) == undefined(found) - undefined(labelled)
    assert not {"cor", "attr_ent", "wg_dist", "two_itemset", "t3"} & undefined(found)
    assert found.reasons["mut_inf.mean"] == "Undefined. The table has no labels."
    assert "Skipped" in found.notes[0]


def test_a_numeric_target_is_not_taken_for_classes():
    X, _ = blobs(100)
    found = everything(X, X[:, 0] * 2)
    assert {"nr_class", "class_ent", "naive_bayes", "n3"} <= undefined(found)
    assert found.values[["linear_discr.min", "leaves"]].tolist() == pytest.approx([1, 100])


def test_a_small_text_table_with_gaps_keeps_its_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.choice(["red", "green", "blue"], (20, 3)))
    X.iloc[:5, 1] = None
    found = everything(X, np.arange(20) % 2)
    assert found.values[["nr_inst", "nr_cat", "missing_rows"]].tolist() == [20, 3, 0.25]
    assert "own bin" in found.notes[0]


def test_the_sd_of_one_class_pair_has_a_reason():
    found = describe(*blobs(classes=2), measures="f3", summaries=["mean", "sd"])
    assert found.values.isna().tolist() == [False, True]
    assert list(found.reasons) == ["f3.sd"]
    assert "one element" in found.reasons["f3.sd"]


@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [
        ("standard", preprocessing.scale),
        ("min-max", preprocessing.minmax_scale),
        ("robust", preprocessing.robust_scale),
    ],
)
def test_scaling(scaling, scaler):
    X, y = blobs()
    assert not differing(everything(X, y, scaling=scaling), everything(scaler(X), y))


@pytest.mark.parametrize(
    ("encoding", "means"),
    [
        ("indicators", [2.5, 0.5, 0.3, 0.2, 0.4]),
        ("one-hot", [2.5, 0.3, 0.2, 0.4]),
        ("one-hot-full", [2.5, 0.5, 0.3, 0.2, 0.6, 0.4]),
        (None, [2.5]),
    ],
)
def test_encoding(encoding, means):
    X = pd.DataFrame({"three": list("aabbbccccc"), "size": 2.5, "two": list("xxxxzzzzzz")})
    assert one(X, None, "mean", encoding=encoding) == pytest.approx(means)


def test_tree_bin_and_landmark_options():
    X, y = blobs(200)
    assert one(X, y, "tree_depth", max_depth=2).max() == 2
    assert one(X, y, "leaves_corrob", min_samples_leaf=20).min() >= 0.1
    assert one(X, y, "attr_ent", bins=8) == pytest.approx([3] * 4)
    found = describe(X, y, measures="one_nn", landmark_fraction=0.5)
    assert "100 of the 200 rows" in found.reasons["one_nn.mean"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": "concepts"}, "Did you mean 'concept'"),
        ({"measures": ["corr"]}, "Did you mean 'cor'"),
        ({"measures": []}, "No measure"),
        ({"summaries": ["maen"]}, "Did you mean 'mean'"),
        ({"score": "roc"}, "no score 'roc'"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"folds": 1}, "2 or more"),
        ({"seed": -1}, "0 or more"),
        ({"landmark_fraction": 2}, "at most 1"),
        ({"bootstrap": 10, "confidence": 95}, "between 0 and 1"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        describe(*blobs(), **options)


def test_results_of_other_settings_are_not_merged():
    X, y = blobs()
    first, second = describe(X, y), describe(X[:60], y[:60], families=list(registry.PAPER))
    assert combine({"a": first, "b": second})["nr_inst"].to_dict() == {"a": 90, "b": 60}
    assert first.key == settings_key()
    with pytest.raises(InputError, match="'score'"):
        combine([first, describe(X, y, score="balanced-accuracy")])


def test_progress_and_times():
    calls = []
    found = describe(*blobs(), measures=["cor", "n3"], progress=lambda *call: calls.append(call))
    assert calls == [(0, 2, "cor"), (1, 2, "n3"), (2, 2, "")]
    assert list(found.seconds.index) == ["cor", "n3"]
    assert (found.seconds > 0).all()


def test_intervals_are_as_wide_as_a_value_varies_between_tables():
    settings = {"measures": ["mean", "n3"], "summaries": "mean"}
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    tables = [random.normal(size=(200, 3)) + y[:, None] for _ in range(100)]
    spread = combine(describe(X, y, **settings) for X in tables).std()
    found = describe(tables[0], y, bootstrap=100, **settings)
    low, high = found.intervals["low"], found.intervals["high"]
    assert ((low < found.values) & (found.values < high)).all()
    np.testing.assert_allclose(high - low, 2 * 1.96 * spread, rtol=0.4)


def test_a_users_measure_and_summary(own_registry):
    calls = []

    @intermediate
    def zeros(X):
        calls.append(X.shape)
        return X == 0

    @measure
    def zero_share(zeros):
        return zeros.mean()

    @measure(vector=True, family="general")
    def zeros_per_row(zeros):
        return zeros.sum(axis=1)

    @measure
    def declined(y):
        raise Undefined("It is not for this table.")

    @summary
    def last(values):
        return values[-1]

    X, y = [[0, 1.5], [0, 0], [2.5, 1.5]], [0, 1, 1]
    found = describe(X, y, measures=["custom", "zeros_per_row"], summaries=["last", "max"])
    assert found.values.dropna().to_dict() == {
        "zero_share": 0.5,
        "zeros_per_row.last": 0,
        "zeros_per_row.max": 2,
    }
    assert found.reasons == {"declined": "Undefined. It is not for this table."}
    describe(X, y, measures="cor")
    assert calls == [(3, 2)]
    assert "zeros_per_row.mean" in output_names()


def test_mistakes_in_a_users_measure(own_registry):
    measure(lambda XX: 1, name="mistyped")
    measure(lambda loop: 1, name="loop")
    measure(lambda X: X.mean(axis=0), name="several")
    measure(lambda X: X.missing_attribute, name="broken")
    with pytest.raises(InputError, match="no input 'XX'"):
        output_names(measures="mistyped")
    with pytest.raises(InputError, match="loop -> loop"):
        output_names(measures="loop")
    with pytest.raises(InputError, match="vector=True"):
        describe(*blobs(), measures="several")
    with pytest.raises(AttributeError):
        describe(*blobs(), measures="broken")
    with pytest.raises(InputError, match="taken"):
        measure(lambda X: 1, name="cor")


def test_a_new_version_changes_the_key(own_registry):
    keys = set()
    for version in (1, 2):
        measure(lambda X: 1, name="own", version=version)
        keys.add(settings_key(measures="own"))
    assert len(keys) == 2


def test_an_intermediate_of_version_0_leaves_the_key(own_registry):
    measure(lambda X: 1, name="own")
    before = settings_key(measures="own")

    @intermediate(version=0)
    def moved(X):
        return 1

    measure(lambda moved: moved, name="own")
    assert settings_key(measures="own") == before


def test_the_first_releases_stored_values_are_still_current():
    assert settings_key(families=FAMILIES) == "2572f90f34ee4ac1"


def test_the_transformer(tmp_path):
    tables = [blobs(rows) for rows in (40, 50, 60)]
    pd.DataFrame(tables[2][0], columns=list("abcd")).assign(label=tables[2][1]).to_csv(
        tmp_path / "t.csv", index=False
    )
    extractor = clone(MetaFeatureExtractor(measures=["nr_inst", "one_nn"], options={"folds": 3}))
    given = [*tables[:2], tmp_path / "t.csv"]
    found = extractor.set_output(transform="pandas").fit_transform(given)
    expected = combine(describe(*t, measures=["nr_inst", "one_nn"], folds=3) for t in tables)
    pd.testing.assert_frame_equal(found, expected, check_column_type=False)
    assert make_pipeline(extractor, preprocessing.StandardScaler()).fit(given).transform(
        given
    ).shape == (3, 4)


def test_cheap_measures_load_little():
    code = """if True:
        import sys
        from metasight.measures.describe import describe
        from metasight.measures.shared import distances, tree
        describe([[1.5, 2], [2.5, 0], [0, 1]], [0, 1, 1], measures=["general", "statistical"])
        kernels = tree._grow.signatures + distances._fill.signatures
        print(sorted({"sklearn", "scipy.stats"} & set(sys.modules)), kernels)
    """
    assert run_python(code) == "[] []\n"


def test_the_kernels_give_the_same_values_uncompiled(tmp_path):
    X, y = blobs(30, 3)
    np.savez(tmp_path / "table", X=np.c_[X, X[:, 0].round(), np.ones(30)], y=y)
    code = f"""if True:
        import numpy as np
        from metasight.measures.describe import describe
        print(*describe(**np.load({str(tmp_path / "table.npz")!r}), families="pymfe").values)
    """
    plain = np.array(run_python(code, NUMBA_DISABLE_JIT="1").split(), dtype=float)
    compiled = describe(**np.load(tmp_path / "table.npz"), families="pymfe").values
    np.testing.assert_allclose(plain, compiled, rtol=1e-5, atol=1e-7)


def test_the_reference_is_current():
    page = Path(__file__).parents[2] / "docs/measures.md"
    assert page.read_text(encoding="utf-8") == reference(), "run metasight.measures.reference"
    published = [m for m in registry.measures() if m.family in registry.PYMFE]
    assert all(m.meaning and m.cost for m in published)
    assert {m.source for m in published} <= set(SOURCES)


def test_vectors_are_whole():
    X, y = blobs()
    assert unsummarised(X, y, ["mean"])["mean"] == pytest.approx(X.mean(axis=0))
    assert list(describe(X, measures=["mean", "n3"], summaries=None).reasons) == ["n3"]
