from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from curation.core.errors import DataError
from curation.core.schemas import violations
from curation.scoring.records import SampleResult
from curation.scoring.run import read_details
from tests.support.samples import write_rows

SCALARS = st.sampled_from([None, True, -1, 0, 1, 1.0, 0.5, "", "a.py"])
VALUES = st.one_of(SCALARS, st.lists(SCALARS, max_size=2), st.dictionaries(st.just("a.py"), SCALARS))


@given(st.sampled_from(sorted(SampleResult.__annotations__)), VALUES)
def test_details_are_read_just_where_they_fit_their_schema(key, value):
    row = {"sample_id": "a", "task_type": "code2test", "metrics": {"MRR": 1.0}, key: value}
    try:
        rows = read_details(write_rows(Path("details.jsonl"), [row]))
    except DataError as error:
        assert error.cause.startswith(key)
        assert list(violations("details", row))
    else:
        assert rows == [row]
        assert not list(violations("details", row))
