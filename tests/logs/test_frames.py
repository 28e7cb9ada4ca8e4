import pytest

from curation.languages.language import Frame
from curation.logs.frames import find_frames


@pytest.mark.parametrize(
    ("text", "path", "line", "symbol"),
    [
        ('  File "shop/cart.py", line 7, in total', "shop/cart.py", 7, "total"),
        ("shop/cart.py:7: in total", "shop/cart.py", 7, "total"),
        (r"shop\cart.py:7: KeyError", "shop/cart.py", 7, ""),
        (
            "example.com/shop.(*Cart).At(0x1, {0x2})\n\tcart.go:3 +0x1d",
            "cart.go",
            3,
            "example.com/shop.(*Cart).At",
        ),
        ("    cart_test.go:12: got 1", "cart_test.go", 12, ""),
        ("   3: shop::at\n             at ./src/lib.rs:4:36", "src/lib.rs", 4, "shop::at"),
        ("thread 'x' panicked at src/lib.rs:4:36:", "src/lib.rs", 4, ""),
        ("    at async Cart.total [as sum] (src/cart.ts:2:18)", "src/cart.ts", 2, "Cart.total"),
        ("    at file:///srv/cart.mjs:2:18", "/srv/cart.mjs", 2, ""),
        (" ❯ total src/cart.js:2:18", "src/cart.js", 2, "total"),
        ("src/cart.ts(4,9): error TS2304", "src/cart.ts", 4, ""),
        ("\tat app//org.x.Foo$Bar.<init>(Foo.java:9)", "org/x/Foo.java", 9, "org.x.Foo$Bar.<init>"),
        ("\tat org.x.FooKt.run(Foo.kt:9)", "org/x/Foo.kt", 9, "org.x.FooKt.run"),
        ("\tat java.base/java.io.File$1.run(Native Method)", "java/io/File.java", None, "java.io.File$1.run"),
        ("[ERROR] src/test/java/FooTest.java:[3,8] bad", "src/test/java/FooTest.java", 3, ""),
    ],
)
def test_one_frame(text, path, line, symbol):
    assert find_frames(text) == [Frame(path, line, symbol)]


def test_frames_are_distinct_and_in_order():
    assert find_frames("b.go:2 a.go:1\nb.go:2") == [Frame("b.go", 2, ""), Frame("a.go", 1, "")]


def test_hosts_and_times_are_not_frames():
    assert find_frames("example.com:443 at 12:30:45, see cart.py") == []
