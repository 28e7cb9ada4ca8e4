from curation.audit.terms import VerdictName
from curation.checks.reasons import Reason


def test_each_reason_is_named_as_it_is_written_and_says_what_it_means():
    for reason in Reason:
        assert reason.name.lower() == reason.value
        assert reason.meaning.endswith(".")
        assert reason.remedy.endswith(".")


def test_each_rejecting_verdict_is_a_reason():
    assert set(VerdictName) - set(Reason) == {VerdictName.VALID}
