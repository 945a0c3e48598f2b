import numpy as np
import pandas as pd
import pytest
from tables import customers, synthetic

from metasight.errors import InputError, LimitError
from metasight.table.fingerprint import fingerprint, same_features
from metasight.table.prepare import for_scoring, prepare

ROWS = 200
RANDOM = np.random.default_rng(1)
MISLEADING = {
    "empty": ("blank", [None] * ROWS),
    "a row number": ("n", np.arange(1, ROWS + 1)),
    "an identifier": ("OrderID", RANDOM.choice(10**6, ROWS, replace=False)),
    "an identifier.": ("ref", [f"A-{at * 37 % ROWS}" for at in range(ROWS)]),
    "free text": ("comment", [f"the caller said that item {at} was late" for at in range(ROWS)]),
    "a date": ("when", pd.date_range("2020-01-01", periods=ROWS)),
    "a date.": ("when", [f"{1 + at % 28}/{1 + at % 12}/2021" for at in range(ROWS)]),
}


@pytest.mark.parametrize("kind", MISLEADING)
def test_a_misleading_column_is_left_out_and_noted_unless_kept(kind):
    X, y = synthetic(rows=ROWS)
    name, values = MISLEADING[kind]
    table = prepare(X.assign(**{name: values}), y)
    assert table.content_key() == prepare(X, y).content_key()
    assert name in table.notes[0]
    assert kind in table.notes[0]
    assert name in prepare(X.assign(**{name: values}), y, keep=[name]).columns.names


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", RANDOM.choice(10**6, ROWS, replace=False)),
        ("salary", np.sort(RANDOM.choice(10**6, ROWS, replace=False))),
        ("rank", RANDOM.permutation(ROWS)),
        ("region_id", RANDOM.integers(12, size=ROWS)),
        ("humid", RANDOM.integers(90, size=ROWS)),
        ("town", RANDOM.choice([f"town {at}" for at in range(50)], ROWS)),
        ("constant", np.ones(ROWS)),
    ],
)
def test_a_real_feature_stays(name, values):
    X, y = synthetic(rows=ROWS)
    assert name in prepare(X.assign(**{name: values}), y).columns.names


def test_an_identifier_that_repeats_becomes_the_fold_group():
    X, y, person = customers()
    table = prepare(X.assign(customer_id=person + 1000), y)
    assert table.columns.names == tuple(X.columns)
    assert table.groups.tolist() == person.tolist()


def test_labels_merge_by_case_and_spaces_but_short_codes_do_not():
    X, _ = synthetic(rows=40)
    assert prepare(X, ["Yes", "yes ", "Yes.", "No", " NO", "No", "No", "Yes"] * 5).classes == (
        "No",
        "Yes",
    )
    assert prepare(X, ["AA", "Aa", "aa", "aa"] * 10).classes == ("AA", "Aa", "aa")


def test_spreadsheet_day_numbers_are_dates_only_under_such_a_name():
    days = np.random.default_rng(0).integers(44_000, 45_000, 40)
    X = pd.DataFrame({"OrderDate": days, "salary": days, "days_to_date": days % 90})
    assert prepare(X).columns.names == ("salary", "days_to_date")


def test_unlabelled_rows_rare_classes_and_infinities_are_noted():
    X, y = synthetic(rows=60)
    labels = pd.Series(y).map({0: "a", 1: "b"})
    labels[:3], labels[3:5] = None, "rare"
    X.iloc[10, 0] = np.inf
    before = X.copy()
    table = for_scoring(prepare(X, labels))
    assert (len(table.y), table.classes) == (55, ("a", "b"))
    assert np.isnan(table.columns.values[5, 0])
    for expected in ("3 row(s) without a label", "1 infinite", "'rare'"):
        assert expected in " ".join(table.notes)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    "recode",
    [bool, float, str, lambda code: code + 0.5, lambda code: ["cat", "dog"][code]],
)
def test_labels_of_any_type_give_the_same_table(recode):
    X, y = synthetic()
    labels = [recode(code) for code in y.tolist()]
    assert prepare(X.to_numpy(), labels).content_key() == prepare(X, y).content_key()


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (np.zeros(ROWS), "one class"),
        (RANDOM.normal(size=ROWS), "continuous"),
        (RANDOM.integers(10**5, size=ROWS), "continuous"),
        ([None] * ROWS, "empty in every row"),
        (np.zeros(ROWS - 1), "must match"),
        ([f"name {at}" for at in range(ROWS)], "Fewer than two"),
        (None, "no labels"),
    ],
)
def test_a_table_that_cannot_be_classified_says_why(labels, reason):
    with pytest.raises(InputError, match=reason):
        for_scoring(prepare(synthetic(rows=ROWS)[0], labels))


def test_many_balanced_integer_classes_are_classes():
    X, y = synthetic(rows=600, classes=60)
    assert len(prepare(X, y).classes) == 60


def test_limits_refuse_before_a_dense_copy_is_made():
    from scipy import sparse

    with pytest.raises(LimitError, match="cells"):
        prepare(sparse.csr_array((10**6, 10**5)))
    with pytest.raises(LimitError, match="classes"):
        prepare(np.zeros((3000, 1)) + 0.5, [f"class {at // 2}" for at in range(3000)])


def test_a_mistyped_column_gets_a_suggestion(mixed):
    with pytest.raises(InputError, match="Did you mean 'income'"):
        prepare(*mixed, drop=["incom"])


def test_a_fingerprint_ignores_order_and_names_but_not_labels(mixed):
    X, y = mixed
    order = RANDOM.permutation(len(y))
    other = X.iloc[order, ::-1].replace({"north": "zzz"}).set_axis(list("abcd"), axis=1)
    own = fingerprint(prepare(X, y))
    assert fingerprint(prepare(other, y.iloc[order].replace({"repaid": "a"}))) == own
    relabelled = fingerprint(prepare(X, y.iloc[order]))
    assert relabelled != own
    assert same_features(relabelled, own)
    assert not same_features(fingerprint(prepare(X.assign(age=X["age"] + 1), y)), own)
