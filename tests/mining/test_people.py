import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.mining.text import clean_text


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Found by @jane-doe (cc @bob, @Carol).", "Found by @user (cc @user, @user)."),
        ("@JaneDoe can you look? Thanks @Bob!", "@user can you look? Thanks @user!"),
        ("Ask on +1 415 555 0132 or (415) 555-0132.", "Ask on <phone> or <phone>."),
        ("Ring +49 30 901820, or phone: 030901820", "Ring <phone>, or phone: <phone>"),
        ("See https://jira.corp.acme.com/browse/X-1", "See https://<host>/browse/X-1"),
        ("db-3.prod.internal and wiki.lan:8080 are down", "<host> and <host>:8080 are down"),
        ("```\ndial 10.2.30.4:5432: refused\n```", "```\ndial <host>:5432: refused\n```"),
    ],
)
def test_people_and_the_inside_of_a_network_are_masked(typed, kept):
    assert clean_text(typed) == kept


@pytest.mark.parametrize(
    "text",
    [
        "Add @Override and @Nullable, and drop @cached_property and @pytest.fixture.",
        "Bump @types/node to lodash@4.17.21, and document @param of `@command`.",
        "```python\n@app\ndef f(): return a @b\n```",
        "Rename django.core.internal and org.acme.internal.Util, as threading.local does.",
        "Released 2024-01-15 at +02:00 as 10.2.3 and ==10.0.0.1, in 1 234 567 ms; allow 10.0.0.0/8.",
        "Listens on 127.0.0.1:8000 and http://localhost:3000, as https://docs.internalapi.com says.",
    ],
)
def test_code_versions_and_dates_stay(text):
    assert clean_text(text) == text


@given(
    st.lists(st.sampled_from(["@ada", "@Ada", "cc", "`", "+1 415 555 0132", "10.1.2.3", "a.corp:80", "x"]))
)
def test_masking_twice_changes_nothing_more(words):
    once = clean_text(" ".join(words))
    assert clean_text(once) == once
