from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from curation.reports.page.labels import Box, Labels

AREA = Box(left=40, right=390, top=0, bottom=238)
DOTS = st.lists(st.tuples(st.integers(40, 370), st.integers(12, 238)), min_size=1, max_size=5)


@settings(max_examples=50)
@given(DOTS)
def test_names_stay_in_the_picture_and_cover_no_dot_and_no_other_name(dots):
    labels = Labels(AREA, dots)
    boxes = [labels.place_beside_dot("semble-mcp", x, y) for x, y in dots]
    boxes += [labels.place_above_line("hybrid", 12), labels.place_above_line("churn", 12)]
    assert all(map(AREA.holds, boxes))
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(box.overlaps(Box(x - 5, x + 5, y - 5, y + 5)) for box in boxes for x, y in dots)


def test_a_name_with_room_stands_right_of_its_dot():
    assert Labels(AREA, [(100, 100)]).place_beside_dot("grep", 100, 100) == Box(109, 137, 93.5, 106.5)


def test_long_names_that_fit_on_neither_side_go_above_or_below():
    labels = Labels(AREA, [(215, 100)])
    first, second = (labels.place_beside_dot("x" * 24, 215, 100) for _ in range(2))
    assert AREA.holds(first) and AREA.holds(second)
    assert not first.overlaps(second)


def test_in_a_crowded_picture_names_still_stay_inside():
    labels = Labels(AREA, [(370, 100)])
    assert all(AREA.holds(labels.place_beside_dot("semble-mcp", 370, 100)) for _ in range(25))
