import io
import time

import httpx2
import pytest

from curation.core.errors import DataError, ServiceError
from curation.core.files import read_text
from curation.core.http import TransientError, retrying
from curation.core.journal import Journal
from curation.core.progress import hide_progress, progress
from curation.logs.excerpt import excerpt_stream


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "a", "日本語\n"])
def test_a_byte_order_mark_decides(tmp_path, encoding, text):
    (tmp_path / "f").write_bytes(f"\ufeff{text}".encode(encoding))
    assert read_text(tmp_path / "f") == text


def test_the_fallback_is_for_bytes_that_are_not_unicode(tmp_path):
    (tmp_path / "f").write_bytes("a\r\ncafé".encode("cp1252"))
    assert read_text(tmp_path / "f", fallback="cp1252") == "a\ncafé"
    with pytest.raises(DataError, match="f:2: the text is not valid UTF-8"):
        read_text(tmp_path / "f")


@pytest.mark.parametrize("start", [b"\0" * 4096, b"\x01\0\0\0\0\0\0\x12"], ids=["rotated", "container frame"])
def test_a_log_that_starts_with_zero_bytes_is_utf8(start):
    assert excerpt_stream(io.BytesIO(start + b"--- FAIL: TestA (0s)\n")).test_names == ("TestA",)


def failing_with(*errors):
    remaining = list(errors)

    def attempt():
        if remaining:
            raise remaining.pop(0)
        return "answer"

    return attempt


def test_waits_double_unless_the_server_names_one(pauses, capsys):
    attempt = failing_with(
        httpx2.ConnectError("no"),
        TransientError("a"),
        TransientError("b", wait=0),
        TransientError("c", first_wait=5),
    )
    assert retrying(attempt, "Shop") == "answer"
    assert pauses == [1, 2, 0, 40]
    assert capsys.readouterr().err == "Shop: c; waiting 40 s\n"


def test_retrying_ends_at_the_last_attempt_a_wait_too_long_or_another_error(pauses):
    with pytest.raises(ServiceError, match=r"Shop failed 2 times \(ConnectError: no\)"):
        retrying(failing_with(TransientError("a"), httpx2.ConnectError("no")), "Shop", attempts=2)
    with pytest.raises(ServiceError, match=r"Shop failed 1 times \(tomorrow\)"):
        retrying(failing_with(TransientError("tomorrow", wait=86_400)), "Shop")
    with pytest.raises(KeyError):
        retrying(failing_with(KeyError()), "Shop")
    assert pauses == [1]


def test_off_a_terminal_only_long_work_prints_lines(capsys, monkeypatch):
    with progress("Short", 3) as advance:
        advance(3)
    monkeypatch.setattr("curation.core.progress.SECONDS_BETWEEN_LINES", 0.01)
    with hide_progress(), progress("Hidden"):
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")
    printed = ""
    deadline = time.monotonic() + 10
    with progress("Long", 3) as advance:
        advance(2)
        while "Long: 2 of 3 (0:00:" not in printed:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            printed += capsys.readouterr().err


def test_a_journal_passes_over_lines_that_it_cannot_use(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(b'[]\n\xff\n{"schema_version": 2, "key": "new", "result": {}}\n{"key": "cut')
    Journal(path).add("a", {"n": 1})
    assert Journal(path).results == {"a": {"n": 1}}
