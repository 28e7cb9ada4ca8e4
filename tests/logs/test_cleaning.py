import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.logs.cleaning import scrub
from curation.logs.paths import find_home_folders
from curation.logs.secrets import find_secrets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mFAIL\x1b[0m", "FAIL"),
        ('File "/home/runner/work/shop/shop/src/cart.py"', 'File "src/cart.py"'),
        ("(file:///Users/runner/work/shop/shop/a.js:1:2)", "(a.js:1:2)"),
        (r"D:\a\shop\shop\src\lib.rs:3", "src/lib.rs:3"),
        ("cd /__w/shop/shop", "cd ."),
        ("/home/runner/work/shop/shop/.venv/lib/python3.12/site-packages/x/y.py", "site-packages/x/y.py"),
        (
            "/opt/hostedtoolcache/Python/3.12.1/x64/lib/python3.12/json/decoder.py",
            "lib/python/json/decoder.py",
        ),
        (
            "/root/.cargo/registry/src/index.crates.io-6f17/log-0.4.0/src/lib.rs",
            "registry/log-0.4.0/src/lib.rs",
        ),
        ("/usr/local/go/src/testing/testing.go:12", "GOROOT/src/testing/testing.go:12"),
        ("PATH=/home/ada/bin:/Users/ada/bin", "PATH=~/bin:~/bin"),
        (r"C:\Users\Ada Byron\shop\a.py", "~/shop/a.py"),
        (r"'C:\\Users\\ada\\a.py'", "'~/a.py'"),
        (r"'one\n/home/ada/a.py\n/home/ada/b.py'", r"'one\n~/a.py\n~/b.py'"),
        ("Ask ada.b+ci@example.co.uk.", "Ask <email>."),
    ],
)
def test_scrub(text, expected):
    assert scrub(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "pkg@1.2.3 @scope/pkg@2.0.0-beta.rc actions/checkout@v4.1.0 logo@2x.png",
        "@decorator and @pytest.mark.slow, thanks @ada",
        "git@github.com:o/r and ssh://git@github.com/o/r",
        "GET /home/index, /users/1, /Users/1/roles, /root/child and https://example.com/home/ada/posts",
        "src/home/views/index.js and a / b\r\n",
    ],
)
def test_prose_and_code_are_left_alone(text):
    assert scrub(text) == text
    assert find_home_folders(text) == []


def test_roots_become_relative_on_whole_folders_only():
    text = "/srv/my shop/a.py in /srv/my shop, not /srv/my shop2/a.py"
    assert scrub(text, roots=["/srv/my shop/", "/", ""]) == "a.py in ., not /srv/my shop2/a.py"


def test_home_folders_are_listed_once():
    assert find_home_folders(r"/home/ada/a /home/ada/b C:\Users\bob\c") == ["/home/ada", "C:/Users/bob"]


PIECES = [
    *(
        "/home/",
        "/Users/",
        "runner",
        "/work/a/a/",
        "C:\\",
        "Users",
        "/root/",
        "/srv/x",
        "site-packages",
        "file://",
    ),
    *("/", "\\", "\\n", " ", "\n", ".", ":", "@", "~", "ada", "example.com", "\x1b", "[0m", "://", "TOKEN="),
    *("ghp" + "_", "a8Fk2LmQ" * 4),
]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14).map("".join))
def test_scrubbed_text_is_clean_and_stays_as_it_is(text):
    clean = scrub(text, roots=["/srv/x"])
    assert scrub(clean, roots=["/srv/x"]) == clean
    assert (find_secrets(clean), find_home_folders(clean)) == ([], [])
