import json

import pytest

from curation.logs.excerpt import Excerpt, excerpt_lines


def excerpt(log):
    return excerpt_lines(log.splitlines(), roots=["/srv/shop"])


PYTEST_LONG = """\
=================================== FAILURES ===================================
_____________________________ TestCart.test_sum[a b] ___________________________

self = <TestCart object at 0x7f0000001234>

    def test_sum(self):
        cart = {}
>       total(cart)

tests/test_cart.py:7:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def total(cart):
>       return cart["price"]
               ^^^^^^^^^^^^^
E   KeyError: 'price'

shop/cart.py:2: KeyError
"""
PYTEST_SHORT = """\
=================================== FAILURES ===================================
_____________________________ TestCart.test_sum[a b] ___________________________
tests/test_cart.py:7: in test_sum
    total(cart)
shop/cart.py:2: in total
    return cart["price"]
E   KeyError: 'price'
"""
PYTEST_ENDING = """\
----------------------------- Captured stdout call -----------------------------
============================= test session starts ==============================
=================================== FAILURES ===================================
__________________________________ test_inner __________________________________
E   assert 0
============================== 1 failed in 0.01s ===============================
=========================== short test summary info ============================
FAILED tests/test_cart.py::TestCart::test_sum[a b] - KeyError: 'price'
============================== 1 failed in 0.12s ===============================
"""


@pytest.mark.parametrize("report", [PYTEST_LONG, PYTEST_SHORT])
def test_pytest_styles_read_alike_and_a_captured_session_is_ignored(report):
    name = "tests/test_cart.py::TestCart::test_sum[a b]"
    text = "\n".join([f"FAILED {name}", *PYTEST_SHORT.splitlines()[2:]])
    assert excerpt(report + PYTEST_ENDING) == Excerpt(
        text, "pytest", "exception", (name,), ("tests/test_cart.py", "shop/cart.py")
    )


def test_pytest_summary_alone():
    log = "=== short test summary info ===\nFAILED t.py::test_a - assert 1 == 2\n1 failed in 0.1s"
    assert excerpt(log) == Excerpt(
        "FAILED t.py::test_a\nE   assert 1 == 2", "pytest", "assertion", ("t.py::test_a",), ()
    )


def test_pytest_collection_error():
    log = """\
==================================== ERRORS ====================================
______________________ ERROR collecting tests/test_a.py ________________________
tests/test_a.py:1: in <module>
    from shop import tax
E   ImportError: cannot import name 'tax' from 'shop' (/srv/shop/shop/__init__.py)
"""
    text = """\
ERROR collecting tests/test_a.py
tests/test_a.py:1: in <module>
    from shop import tax
E   ImportError: cannot import name 'tax' from 'shop' (shop/__init__.py)"""
    assert excerpt(log) == Excerpt(
        text, "pytest", "compile_error", ("tests/test_a.py",), ("tests/test_a.py",)
    )


def test_unittest_without_interleaved_output():
    log = f"""\
{"=" * 70}
FAIL: test_sum (tests.CartTest.test_sum)
Adds prices.
{"-" * 70}
Traceback (most recent call last):
  File "/srv/shop/tests.py", line 5, in test_sum
    self.assertEqual(total(), 2)
loading prices from disk
AssertionError: 1 != 2

{"-" * 70}
Ran 1 test in 0.002s
"""
    text = """\
FAIL: test_sum (tests.CartTest.test_sum)
Traceback (most recent call last):
  File "tests.py", line 5, in test_sum
    self.assertEqual(total(), 2)
AssertionError: 1 != 2"""
    assert excerpt(log) == Excerpt(text, "unittest", "assertion", ("tests.CartTest.test_sum",), ("tests.py",))


GO_PLAIN = """\
--- FAIL: TestSum (0.00s)
    --- FAIL: TestSum/b (0.00s)
        cart_test.go:4: got 2
    --- FAIL: TestSum/a (0.01s)
        cart_test.go:4: got 1
FAIL
FAIL\texample.com/shop\t0.005s
"""
GO_VERBOSE = """\
=== RUN   TestFine
    cart_test.go:9: all is well
--- PASS: TestFine (0.00s)
=== RUN   TestSum
=== RUN   TestSum/a
=== PAUSE TestSum/a
=== RUN   TestSum/b
    cart_test.go:4: got 2
=== CONT  TestSum/a
[server] listening
    cart_test.go:4: got 1
--- FAIL: TestSum (0.00s)
    --- FAIL: TestSum/a (0.00s)
    --- FAIL: TestSum/b (0.30s)
FAIL
"""
GO_JSON = "\n".join(
    json.dumps({"Time": "now", "Action": "output", "Output": line}, separators=(",", ":"))
    for line in GO_VERBOSE.splitlines(keepends=True)
)


@pytest.mark.parametrize("log", [GO_PLAIN, GO_VERBOSE, GO_JSON], ids=["plain", "verbose", "json"])
def test_go_subtests_read_alike_in_any_mode_and_order(log):
    text = "--- FAIL: TestSum/a\n    cart_test.go:4: got 1\n\n--- FAIL: TestSum/b\n    cart_test.go:4: got 2"
    assert excerpt(log) == Excerpt(text, "go", "assertion", ("TestSum/a", "TestSum/b"), ("cart_test.go",))


def test_go_parent_listed_after_its_subtest():
    log = "--- FAIL: TestSum/a (0.00s)\n    a_test.go:4: got 1\n--- FAIL: TestSum (0.00s)"
    assert excerpt(log).test_names == ("TestSum/a",)


def test_go_testify():
    log = """\
--- FAIL: TestSum (0.00s)
    cart_test.go:5:
        \tError Trace:\t/srv/shop/cart/cart_test.go:5
        \tError:      \tNot equal:
        \t            \tDiff:
        \t            \t--- Expected
        \t            \t+++ Actual
        \t            \t@@ -1 +1 @@
        \t            \t-b
        \tTest:       \tTestSum
"""
    text = """\
--- FAIL: TestSum
    cart_test.go:5:
        \tError Trace:\tcart/cart_test.go:5
        \tError:      \tNot equal:
        \t            \t-b"""
    assert excerpt(log) == Excerpt(text, "go", "assertion", ("TestSum",), ("cart/cart_test.go",))


GO_STACK = """
goroutine 5 [running]:
testing.(*M).startAlarm.func1()
\t/usr/local/go/src/testing/testing.go:2802 +0x354

goroutine 19 [running]:
example.com/shop.(*Cart).At(0xc000012345, {0x1, 0x2})
\t/srv/shop/cart.go:3 +0x1d
example.com/shop.TestAt(0xc000054321?)
\t/srv/shop/cart_test.go:8 +0xa
FAIL\texample.com/shop\t0.005s
"""


@pytest.mark.parametrize(
    ("above", "reason", "kind"),
    [
        ("--- FAIL: TestAt (0.00s)\n", "panic: empty cart [recovered]", "panic"),
        ("", "panic: test timed out after 1s", "timeout"),
    ],
)
def test_go_crash(above, reason, kind):
    text = f"""\
--- FAIL: TestAt
{reason}
example.com/shop.(*Cart).At(...)
\tcart.go:3
example.com/shop.TestAt(...)
\tcart_test.go:8"""
    assert excerpt(f"{above}{reason}\n{GO_STACK}") == Excerpt(
        text, "go", kind, ("TestAt",), ("cart.go", "cart_test.go")
    )


def test_go_names_a_fuzz_test_and_not_the_harness():
    stack = """goroutine 7 [chan receive]:
testing.(*F).Fuzz(0xc1)
\t/usr/local/go/src/testing/fuzz.go:408 +0xaaf
example.com/shop.FuzzCart(0xc1)
\tcart_test.go:8 +0x5c5"""
    assert excerpt(f"panic: test timed out after 1s\n\n{stack}").text.startswith("--- FAIL: FuzzCart\n")


def test_go_build_failure():
    log = "# shop [shop.test]\n./cart_test.go:3:27: undefined: Tax\nFAIL\tshop [build failed]\nFAIL"
    text = "FAIL\tshop [build failed]\n./cart_test.go:3:27: undefined: Tax"
    assert excerpt(log) == Excerpt(text, "go", "compile_error", (), ("cart_test.go",))


def test_cargo_panic():
    log = f"""\
test tests::at ... FAILED

failures:

---- tests::at stdout ----
debugging output

thread 'tests::at' (20559) panicked at src/lib.rs:4:36:
index out of bounds
stack backtrace:
   0: core::panicking::panic_fmt
             at /rustc/{"0" * 40}/library/core/src/panicking.rs:80:14
   1: shop::at
             at ./src/lib.rs:4:36
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.

failures:
    tests::at

test result: FAILED. 0 passed; 1 failed; finished in 0.16s
"""
    text = """\
test tests::at ... FAILED
thread 'tests::at' panicked at src/lib.rs:4:36:
index out of bounds
   1: shop::at
             at ./src/lib.rs:4:36"""
    assert excerpt(log) == Excerpt(text, "cargo", "panic", ("tests::at",), ("src/lib.rs",))


def test_nextest_prints_the_panic_after_the_result():
    log = """\
    test sum ... FAILED
  stderr ───
    thread 'sum' panicked at tests/cart.rs:5:1:
    assertion failed: paid
    note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
"""
    text = "test sum ... FAILED\nthread 'sum' panicked at tests/cart.rs:5:1:\nassertion failed: paid"
    assert excerpt(log) == Excerpt(text, "cargo", "assertion", ("sum",), ("tests/cart.rs",))


RUST_ERROR = "error[E0425]: cannot find function `tax`\n --> src/lib.rs:9:5\n9 |     tax();"


def test_cargo_compile_error():
    log = f"{RUST_ERROR}\n\nerror: could not compile `shop` (lib test) due to 1 previous error"
    assert excerpt(log) == Excerpt(RUST_ERROR, "cargo", "compile_error", (), ("src/lib.rs",))


def test_jest_counts_a_failure_repeated_in_the_summary_once():
    report = """\
FAIL test/cart.test.js (7.2 s)
  ● Console

    console.log hello

  ● cart › sums

    expect(received).toBe(expected)

      2 | test('sums', () => {
    > 3 |   expect(total()).toBe(2)
        |                   ^

      at Object.<anonymous> (test/cart.test.js:3:19)
      at processTicksAndRejections (node:internal/process/task_queues:95:5)

"""
    text = """\
FAIL test/cart.test.js ● cart › sums
    expect(received).toBe(expected)
    > 3 |   expect(total()).toBe(2)
      at Object.<anonymous> (test/cart.test.js:3:19)"""
    assert excerpt(f"{report}Summary of all failing tests\n{report}Time: 8 s") == Excerpt(
        text, "jest", "assertion", ("cart › sums",), ("test/cart.test.js",)
    )


def test_vitest_tests_that_share_an_error():
    log = """\
 FAIL  a.test.js > cart > one
 FAIL  a.test.js > cart > two
TypeError: price is undefined
 ❯ total src/cart.js:2:18
      1| export function total(cart) {
      2|   return cart.price.net
       |                  ^

⎯⎯⎯⎯⎯⎯⎯⎯[1/2]⎯
"""
    text = """\
FAIL a.test.js > cart > one
FAIL a.test.js > cart > two
TypeError: price is undefined
 ❯ total src/cart.js:2:18
      2|   return cart.price.net"""
    names = ("a.test.js > cart > one", "a.test.js > cart > two")
    assert excerpt(log) == Excerpt(text, "vitest", "exception", names, ("src/cart.js",))


def test_mocha():
    log = """\
  3 passing (2s)
  1 failing

  1) cart
       sums:
     Error: Timeout of 2000ms exceeded.
      at Context.<anonymous> (/srv/shop/test/cart.js:4:2)

Uploading coverage
"""
    text = "failing: cart sums\n     Error: Timeout of 2000ms exceeded.\n      at Context.<anonymous> (test/cart.js:4:2)"
    assert excerpt(log) == Excerpt(text, "mocha", "timeout", ("cart sums",), ("test/cart.js",))


JVM_TRACE = """\
    java.lang.IllegalStateException: empty
        at org.shop.Cart.sum(Cart.java:9)
        at com.lib.Runner.call(Runner.java:2)
        at org.shop.CartTest.sums(CartTest.java:5)"""


@pytest.mark.parametrize(
    ("framework", "line", "name", "verdict"),
    [
        (
            "maven",
            "[ERROR] org.shop.CartTest.sums -- Time elapsed: 0.1 s <<< ERROR!",
            "org.shop.CartTest.sums",
            "<<< ERROR!",
        ),
        (
            "maven",
            "sums(org.shop.CartTest)  Time elapsed: 0.5 sec  <<< ERROR!",
            "org.shop.CartTest.sums",
            "<<< ERROR!",
        ),
        ("gradle", "CartTest > sums() FAILED", "CartTest > sums()", "FAILED"),
        ("gradle", "  Test sums(CartTest) FAILED (1.2s)", "sums(CartTest)", "FAILED"),
        (
            "junit",
            "    [junit] Testcase: sums(org.shop.CartTest):\tCaused an ERROR",
            "org.shop.CartTest.sums",
            "FAILED",
        ),
        ("junit", "  JUnit Jupiter:CartTest:sums()", "CartTest.sums()", "FAILED"),
    ],
)
def test_jvm_failure(framework, line, name, verdict):
    log = f"{line}\n{JVM_TRACE}\n        at org.junit.Runner.run(Runner.java:1)\n\nserver stopped"
    paths = ("org/shop/Cart.java", "org/shop/CartTest.java")
    assert excerpt(log) == Excerpt(f"{name} {verdict}\n{JVM_TRACE}", framework, "exception", (name,), paths)


@pytest.mark.parametrize(
    ("framework", "line"),
    [
        ("maven", "[ERROR] {}src/test/java/CartTest.java:[5,9] cannot find symbol"),
        ("gradle", "{}src/test/java/CartTest.java:5: error: cannot find symbol"),
    ],
)
def test_jvm_test_that_does_not_compile(framework, line):
    detail = "\n  symbol:   method tax()"
    assert excerpt(line.format("/srv/shop/") + detail + "\nBUILD FAILED") == Excerpt(
        line.format("") + detail, framework, "compile_error", (), ("src/test/java/CartTest.java",)
    )


@pytest.mark.parametrize(
    "log",
    [
        "",
        "=== XFAILURES ===\n___ test_a ___\nE   assert 0\n=== 1 xfailed in 0.1s ===",
        'Traceback (most recent call last):\n  File "setup.py", line 1, in <module>\nOSError: no compiler',
        "ERROR: No matching distribution found for shop",
        "cart_test.go:3:2: result of Sum is not used (unusedresult)",
        "panic: no config\n\ngoroutine 1 [running]:\nmain.main()\n\t/srv/shop/main.go:3 +0x1\nexit status 2",
        "thread 'a' panicked at src/lib.rs:1:1:\nexpected\ntest a - should panic ... ok",
        f"{RUST_ERROR}\n\nerror: could not compile `shop` (lib) due to 1 previous error",
        "error: needless return\n --> tests/a.rs:1:1\n  = note: `-D clippy::all`\n\nerror: could not compile `a` (lib test)",
        "PASS a.test.js\n  ● Console\n\n    console.error oops",
        "  6 failing as expected",
        "> Task :spotlessCheck FAILED\n\nBUILD FAILED in 3s",
        "checksum of a.tar FAILED\n  trying a mirror",
        "/builds/test/src/main/java/Cart.java:5: error: cannot find symbol",
        f"[ERROR] a.B.c -- Time elapsed: 1 s <<< ERROR!\n{JVM_TRACE}\n"
        "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Flakes: 1",
    ],
)
def test_a_log_in_which_no_test_failed(log):
    assert excerpt(log) is None
