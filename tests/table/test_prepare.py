import numpy as np
import pandas as pd
import pytest
from tables import customers, synthetic

from metasight import describe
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
    "a row number.": ("n", RANDOM.permutation(ROWS)),
    "a row number..": ("Unnamed: 0", RANDOM.permutation(ROWS + 50)[:ROWS]),
    "an identifier..": ("invoice_number", RANDOM.choice(10**6, ROWS, replace=False)),
    "an identifier...": (
        "name",
        [f"Ann{chr(97 + at % 26)} Lee{chr(97 + at // 26)}" for at in range(ROWS)],
    ),
    "dates whose day and month": (
        "when",
        [f"{1 + at % 11}/{1 + at % 12}/2021" for at in range(ROWS)],
    ),
}


@pytest.mark.parametrize("kind", MISLEADING)
def test_a_misleading_column_is_left_out_and_noted_unless_kept(kind):
    X, y = synthetic(rows=ROWS)
    name, values = MISLEADING[kind]
    table = prepare(X.assign(**{name: values}), y)
    assert table.content_key() == prepare(X, y).content_key()
    assert name in table.notes[0]
    assert kind.rstrip(".") in table.notes[0]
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
        ("device", RANDOM.choice([f"phone {at}" for at in range(12)], ROWS)),
        ("category_id", RANDOM.integers(40, size=ROWS)),
        ("sales_to_date", RANDOM.integers(40_000, 46_000, ROWS)),
        ("reynolds_number", RANDOM.choice(90_000, ROWS, replace=False) + 10_000),
        ("body_mass_index", RANDOM.choice(4_000, ROWS, replace=False)),
        ("CountLineCode", RANDOM.integers(150, size=ROWS)),
        ("age", np.arange(18, 18 + ROWS)),
        ("Time_index", np.arange(ROWS)),
        ("harvest", np.arange(2020 - ROWS, 2020)),
        ("diagnosis", [f"chronic disease of the organ number {at % 35}" for at in range(ROWS)]),
    ],
)
def test_a_real_feature_stays(name, values):
    X, y = synthetic(rows=ROWS)
    table = prepare(X.assign(**{name: values}), y)
    assert name in table.columns.names
    assert table.groups is None


def test_a_counter_amid_numbered_columns_is_one_of_them():
    X, y = synthetic(rows=ROWS)
    X.insert(1, "x9", np.arange(ROWS))
    assert "x9" in prepare(X, y).columns.names


def test_a_table_of_ranks_has_no_row_numbers():
    X, y = synthetic(rows=ROWS)
    assert prepare(X.rank(), y).features.names == tuple(X.columns)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("comment", [f"the caller said that item {at} was late" for at in range(ROWS)]),
        ("when", pd.date_range("2020-01-01", periods=ROWS)),
        ("when", [f"{1 + at % 28}/{1 + at % 12}/2021" for at in range(ROWS)]),
    ],
)
def test_text_and_dates_are_for_learners_and_not_for_measures(name, values):
    X, y = synthetic(rows=ROWS)
    table = prepare(X.assign(**{name: values}), y)
    assert table.features.names == (*X.columns, name)
    assert table.columns.names == tuple(X.columns)
    assert name in table.notes[0]
    assert name in prepare(X.assign(**{name: values}), y, keep=[name]).columns.names
    notes = describe(table, families=["general"]).notes
    assert f"only probes see dates and text: {name!r}" in notes[-1]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("d", lambda days: days),
        ("d", lambda days: days.tz_localize("Asia/Tokyo")),
        ("d", lambda days: days.date),
        ("d", lambda days: days.strftime("%d.%m.%Y")),
        ("d", lambda days: days.strftime("%b %d, %Y")),
        ("d", lambda days: days.strftime("%Y%m%d").astype(int)),
        ("created", lambda days: (days - pd.Timestamp("1899-12-30")).days),
        ("timestamp", lambda days: days.as_unit("s").asi8),
    ],
)
def test_every_form_of_a_date_is_the_same_day(name, write):
    days = pd.date_range("2021-03-01", periods=40, freq="3D")
    X = pd.DataFrame({name: write(days)})
    table = prepare(X)
    assert table.features.roles == ("a date",)
    assert table.features.values[:, 0] == pytest.approx(18_687 + 3 * np.arange(40))
    assert table.schema.read(X[1:2]).values.item() == pytest.approx(18_690)


def test_placeholders_among_dates_do_not_stop_them_being_dates():
    text = [*pd.date_range("2021-03-01", periods=20).strftime("%Y-%m-%d"), "9999-12-31", "unknown"]
    found = prepare(pd.DataFrame({"until": text})).features.values[-2:, 0]
    np.testing.assert_array_equal(found, [2_932_896, np.nan])


def test_text_that_differs_only_as_text_stays_apart_or_is_noted():
    X, _ = synthetic(rows=60)
    versions = ["1.1", "1.10", "1.2"] * 20
    table = prepare(X.assign(version=versions), versions)
    assert table.classes == table.features.levels[-1] == ("1.1", "1.10", "1.2")
    assert prepare(X, ["1", "1.0", "2"] * 20).classes == ("1", "2")
    measured = prepare(X.assign(dose=["1.10", *(f"{1 + at / 10:.1f}" for at in range(59))]))
    assert measured.features.levels[-1] is None
    assert "'dose'" in measured.notes[0]
    assert "'town'" in prepare(X.assign(town=["Rome", "rome", "Oslo"] * 20)).notes[0]


@pytest.mark.parametrize("sizes", [np.full(40, 6), RANDOM.permutation(np.geomspace(5, 200, 40))])
def test_class_codes_may_skip_a_number(sizes):
    y = np.repeat(np.delete(np.arange(41), 17), sizes.astype(int))
    assert len(prepare(RANDOM.normal(size=(len(y), 1)), y).classes) == 40


def test_counts_that_trail_off_are_no_class_codes():
    y = RANDOM.geometric(0.12, 5_000)
    assert prepare(RANDOM.normal(size=(len(y), 1)), y).task.kind == "regression"


def test_a_column_of_lists_can_be_dropped():
    X, y = synthetic()
    X["tags"] = [[1, 2]] * len(X)
    assert "tags" not in prepare(X, y, drop=["tags"]).features.names
    with pytest.raises(InputError, match="'tags' holds lists"):
        prepare(X, y)


def test_a_prepared_table_takes_further_options():
    X, y, person = customers()
    options = {"groups": person, "time": person % 7, "drop": ["a"]}
    for name, value in options.items():
        later = prepare(prepare(X, y, drop=["b"]), **{name: value})
        at_once = prepare(X, y, **{name: value} | {"drop": ["b", *["a"] * (name == "drop")]})
        assert later.content_key() == at_once.content_key() != prepare(X, y, drop="b").content_key()
    assert prepare(prepare(X), y).content_key() == prepare(X, y).content_key()
    with pytest.raises(InputError, match="'groups' cannot be applied"):
        prepare(prepare(X, y).take(np.arange(50)), groups=person[:50])


def test_an_identifier_that_repeats_becomes_the_fold_group():
    X, y, person = customers()
    table = prepare(X.assign(customer_id=person + 1000), y)
    assert table.columns.names == tuple(X.columns)
    assert table.groups.tolist() == person.tolist()


@pytest.mark.parametrize(
    ("name", "is_group"), [("store_id", True), ("Show", True), ("category_id", False)]
)
def test_values_whose_rows_are_alike_and_share_a_label_are_groups(name, is_group):
    X, y, person = customers()
    table = prepare(X.assign(**{name: [f"x{at}" for at in person]}), y)
    assert (table.groups is not None) == is_group
    assert (name in table.features.names) != is_group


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
    X = pd.DataFrame({"joined": days, "due": days, "amount_due": days, "billed": days % 900 * 50})
    assert prepare(X).columns.names == ("amount_due", "billed")


def test_polars_columns_of_any_type_are_read():
    pl = pytest.importorskip("polars")
    X, y = synthetic()
    X = X.round().astype(int)
    long = pl.from_pandas(X).cast(pl.Int128)
    for labels in (pl.Series(y).cast(pl.Int128), pl.Series(y.astype(str)).cast(pl.Categorical)):
        assert prepare(long, labels).content_key() == prepare(X, y).content_key()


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
        ([None] * ROWS, "empty in every row"),
        (np.zeros(ROWS - 1), "must match"),
        ([f"name {at}" for at in range(ROWS)], "Fewer than two"),
        (None, "no labels"),
    ],
)
def test_a_table_that_cannot_be_classified_says_why(labels, reason):
    with pytest.raises(InputError, match=reason):
        for_scoring(prepare(synthetic(rows=ROWS)[0], labels))


@pytest.mark.parametrize("labels", [RANDOM.normal(size=ROWS), RANDOM.integers(10**5, size=ROWS)])
def test_many_different_numbers_are_amounts(labels):
    assert for_scoring(prepare(synthetic(rows=ROWS)[0], labels)).task.kind == "regression"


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
