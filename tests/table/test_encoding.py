import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import metasight as ms
from metasight.table.encoding import Encoding

WORDS = ["late", "broken", "thanks", "the", "parcel", "was", "very", "good", "好", "never"]
ODD_CELLS = {
    "gene": ["n/a", "AA", "aA", " aa", "something long", None],
    "answer": ["YES", "no.", "?", "maybe", None],
    "version": ["1.1", "1.10", "2", None],
    "town": ["TOWN 3", "nowhere", "", None],
    "when": ["13/01/2021", "01/02/2021", "2021-05-06 10:30", "9999-12-31", "n/a", None],
    "comment": ["LATE, and broken!", "", "unheard of", None],
    "size": ["1e300", "-5", "NA", "inf", None],
}


def every_role(rows=160, seed=0):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(900, size=(rows)), "D")
    X = pd.DataFrame(
        {
            "gene": random.choice(["AA", "Aa", "aa"], rows),
            "answer": random.choice(["yes", "no"], rows),
            "version": random.choice(["1.1", "1.10"], rows),
            "town": [f"town {at}" for at in random.integers(45, size=rows)],
            "when": days.strftime("%d/%m/%Y"),
            "until": days + pd.to_timedelta(random.integers(500, size=rows), "h"),
            "comment": [" ".join(random.choice(WORDS, 6)) for _ in range(rows)],
            "size": random.normal(size=rows),
            "weight": np.append(random.normal(size=rows - 2), [1e9, np.nan]),
            "zip": random.integers(1000, 1020, rows),
        }
    )
    return X, (X["comment"].str.contains("late") ^ (random.random(rows) < 0.1)).to_numpy()


@pytest.fixture(scope="module")
def fitted():
    return ms.make_learner("lr").fit(*every_role())


def test_the_table_has_every_role_that_learners_see(fitted):
    assert set(fitted[0].schema_.roles) == {
        *("a category", "many levels", "a date", "free text"),
        *("a number", "a number with far outliers", "a numeric code"),
    }


@pytest.mark.parametrize("classes", [2, 3])
def test_each_output_is_named_for_its_column(classes):
    X, y = every_role()
    y = y + (classes == 3) * (X["size"] > 0.5)
    model = ms.make_learner("lr").set_output(transform="pandas").fit(X, y)
    encoded = model[0].transform(X)
    assert list(model.feature_names_in_) == list(X.columns)
    assert list(model[:-1].get_feature_names_out()) == list(encoded.columns)
    for name, values in {
        "size": X["size"],
        "gene=Aa": X["gene"] == "Aa",
        "until: weekday": X["until"].dt.day_of_week.rank(),
        "comment has late": X["comment"].str.contains("late"),
        "zip: rows": X.groupby("zip")["zip"].transform("size").rank(),
    }.items():
        assert encoded[name].corr(values, method="spearman") == pytest.approx(1)


@settings(max_examples=20)
@given(
    st.lists(
        st.fixed_dictionaries({k: st.sampled_from(v) for k, v in ODD_CELLS.items()}),
        min_size=1,
        max_size=3,
    )
)
def test_a_rows_prediction_is_the_same_alone_and_in_any_batch(fitted, odd):
    batch = every_role(2 + len(odd), seed=1)[0].astype(dict.fromkeys(ODD_CELLS, object))
    for at, cells in enumerate(odd):
        batch.loc[at, list(cells)] = list(cells.values())
    alone = [fitted[0].transform(batch[at : at + 1])[0] for at in range(len(batch))]
    np.testing.assert_allclose(fitted[0].transform(batch), alone, rtol=1e-12)
    assert np.isfinite(fitted.predict_proba(batch)).all()


class Spy(GaussianNB):
    seen = []  # noqa: RUF012  (clones share it)

    def fit(self, X, y):
        self.seen.append(X.copy())
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.append(X.copy())
        return super().predict_proba(X)


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_held_out_labels_change_nothing_that_is_fitted(seed):
    X, y = every_role(180)
    changed = np.append(y[:150], np.random.default_rng(seed).permutation(~y[150:]))
    seen = []
    for labels in (y, changed):
        Spy.seen.clear()
        ms.evaluate(X, labels, learners=Spy(), time=np.arange(180))
        seen.append(list(Spy.seen))
    assert len(seen[0]) == 10
    for before, after in zip(*seen, strict=True):
        np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize("copied", [False, True])
def test_a_training_row_is_not_encoded_by_its_own_label(copied):
    random = np.random.default_rng(0)
    X = planted.many_words(0, 600)[0].assign(town=random.integers(250, size=600).astype(str) + "a")
    rows = np.tile(np.arange(600), 1 + copied)
    y = random.integers(2, size=600)[rows]
    table = ms.prepare(X.iloc[rows], y).for_learners
    encoding, encoded = Encoding.fit(table.features, table.task, 0)

    def likeness(X):
        return np.abs((y - y.mean()) @ X / len(y) / y.std()).max()

    assert likeness(encoding.apply(table.features)) > 0.4
    assert likeness(encoded) < 0.2


@pytest.mark.parametrize("rule", planted.RULES, ids=lambda rule: rule.__name__)
def test_planted_signal_is_found(rule):
    X, y, logits = rule(7, 9_000)
    fitted = ms.make_learner("lr").fit(X[:6_000], y[:6_000])
    found = roc_auc_score(y[6_000:], fitted.predict_proba(X[6_000:])[:, 1])
    assert found > roc_auc_score(y[6_000:], logits[6_000:]) - 0.03


def auc(X, y, **options):
    return ms.evaluate(X, y, learners=["lda", "dt"], **options)["auc"].max()


def dated(rows=900):
    random = np.random.default_rng(0)
    days = random.integers(300, size=rows)
    X = pd.DataFrame({"x": random.normal(size=rows), "when": days.astype("datetime64[D]")})
    return X, days, random


def test_the_gap_between_two_dates_is_a_feature():
    X, days, random = dated()
    wait = random.integers(20, size=len(X))
    assert auc(X.assign(shipped=(days + wait).astype("datetime64[D]")), wait > 9) > 0.98


def test_a_shift_in_time_is_used_only_on_request_or_where_it_carries_on():
    X, days, random = dated()
    step = random.random(len(X)) < np.where(days > 150, 0.8, 0.2)
    assert auc(X, step) < 0.57
    assert auc(X, step, keep=["when"]) > 0.75
    assert auc(X.rename(columns={"when": "birth_date"}), step) > 0.75
    X, days, random = dated(20_000)
    assert auc(X, random.random(len(X)) < days / 300) > 0.8


def test_a_rule_on_the_weekday_is_not_taken_for_periods_of_collection():
    X, _, _ = dated(3_000)
    weekend = X["when"].dt.day_of_week >= 5
    assert auc(X, weekend) == pytest.approx(1)
    assert auc(X, weekend, time="when") == pytest.approx(1)
