from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metasight.io.formats import dates

SPELLINGS = {
    "{0.year:04}-{0:%m-%d %H:%M:%S.%f}": None,
    "{0.year:04}/{0.month}/{0.day} {0:%H:%M:%S,%f}": None,
    "{0:%d.%m}.{0.year:04}, {0:%H:%M:%S.%f}Z": True,
    "{0.month}/{0.day}/{0.year:04} {0:%I:%M:%S.%f %p}": False,
    "{0:%d %b} {0.year:04} {0:%H:%M:%S.%f}999 UTC": None,
    "{0:%B %d}, {0.year:04} {0:%H:%M:%S.%f}": None,
}


@settings(max_examples=30)
@given(st.lists(st.datetimes(), max_size=4))
def test_every_spelling_of_the_years_1_to_9999(moments):
    moments = [datetime(9999, 12, 31, 23, 59, 59), datetime(1, 1, 1), *moments]
    for spelling, order in SPELLINGS.items():
        found = dates.parse(pa.array(map(spelling.format, moments)), None)
        assert (found[0].dtype, found[0].tolist(), found[1]) == ("M8[us]", moments, order)


def test_spellings_may_be_mixed():
    values = ["2024-06-13 05:30+05:30", "13/06/24", "June 12, 2024 8:00 pm -0400", "13-JUN-24"]
    moments, day_first = dates.parse(pa.array(values, pa.large_string()), None)
    assert (moments == np.datetime64("2024-06-13")).all()
    assert day_first is True


@pytest.mark.parametrize(
    "value", ["2023-02-29", "13/13/2024", "2024-01-31 25:00", "1.2.24", "10 marbles 12", None]
)
def test_what_is_not_in_the_calendar_is_no_date(value):
    assert dates.parse(pa.array(["2024-01-31", value]), None) is None
