import pytest

from curation.logs.volatile import stabilise


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("'/tmp/pytest-of-ada/pytest-12/popen-gw3/test_a0/x'", "'<tmp>/test_a0/x'"),
        ("/tmp/TestLoad2841/001 /tmp/tmpabcd", "<tmp>/001 <tmp>"),
        ("/var/folders/ab/cd_12/T/.tmpXq1/a.txt", "<tmp>/a.txt"),
        ("<Cart object at 0x7fa516ec7b50> (*T)(0xc000012345)", "<Cart object at 0x…> (*T)(0x…)"),
        ("[<object obje...516ec7b50>, 2]", "[<object obje...>, 2]"),
        ("org.x.Cart@1b6d3586", "org.x.Cart@…"),
        ("<Mock id='140589286007696'>", "<Mock id='…'>"),
        ("goroutine 19, pid=4312, Thread-7", "goroutine N, pid=N, Thread-N"),
        ("thread 'a' (20533) panicked", "thread 'a' panicked"),
        ("--randomly-seed=83712", "--randomly-seed=N"),
        ("http://127.0.0.1:42027/", "http://127.0.0.1:PORT/"),
        ("at 2024-01-02T03:04:05.678Z, took 12ms", "at <time>, took …"),
    ],
)
def test_what_varies_gets_a_placeholder(text, expected):
    assert stabilise(text) == expected


def test_a_tests_own_values_stay():
    text = "want 5s, 0xdeadbeef, /tmp/out.txt, localhost:8080, 2024/01/02 03:04:05 UTC and 2024-01-02T03:04:05.000Z"
    assert stabilise(text) == text
