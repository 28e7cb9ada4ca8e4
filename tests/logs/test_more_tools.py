"""The test tools of C++, Ruby, PHP and C#, and failures that only a summary names."""

import time

import pytest

from curation.logs.excerpt import excerpt_lines

RULE = "-" * 79
GOOGLETEST = """\
[ RUN      ] Cart.Empty
[       OK ] Cart.Empty (0 ms)
[ RUN      ] Cart.Sums
chatter
tests/cart_test.cc:4: Failure
Expected equality of these values:
  total()
    Which is: 3
  5
[  FAILED  ] Cart.Sums (0 ms)
[==========] 2 tests from 1 test suite ran. (0 ms total)
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Cart.Sums
"""
CATCH2 = f"""\
{RULE}
Cart sums
  two items
{RULE}
tests/cart.cpp:3
{"." * 79}

tests/cart.cpp:4: PASSED:
  CHECK( chatter )

tests/cart.cpp:5: FAILED:
  CHECK( total() == 5 )
with expansion:
  3 == 5

{"=" * 79}
test cases: 1 | 1 failed
"""
CTEST_FAILED = "1/2 Test #1: cart .............................***Failed    0.01 sec\n"
CTEST_SUMMARY = (
    "\n50% tests passed, 1 tests failed out of 2\n\nThe following tests FAILED:\n\t  1 - cart (Failed)\n"
)
TESTDOX = (
    "Cart\n ✘ Sums\n   │\n   │ Failed asserting that 3 is 5.\n   │\n   │ tests/CartTest.php:3\n ✔ chatter\n"
)
TESTDOX_SHOWS = ("phpunit", "Sums", "assertion", "3 is 5", "tests/CartTest.php:3")
DOTNET_FRAME = "at Shop.CartTests.Sums() in /srv/shop/tests/CartTests.cs:line 9"


def verbose(output):
    """As `ctest -V -j2` prints it, mixed with the lines of a test that passes."""
    mixed = "".join(f"1: {line}\n2: chatter\n" for line in output.splitlines())
    passed = "2/2 Test #2: tax ....   Passed    0.01 sec\n"
    return f"1: Test command: /b/cart\n2: Test command: /b/tax\n{mixed}{CTEST_FAILED}{passed}{CTEST_SUMMARY}"


GOOGLETEST_SHOWS = ("googletest", "Cart.Sums", "assertion", "Which is: 3", "tests/cart_test.cc:4")
CATCH2_SHOWS = ("catch2", "Cart sums two items", "assertion", "3 == 5", "tests/cart.cpp:5")
# Each log, with its layout, test, kind of failure, error and place.
LOGS = {
    "googletest": (GOOGLETEST, *GOOGLETEST_SHOWS),
    "googletest, brief": (GOOGLETEST.partition("chatter\n")[2], *GOOGLETEST_SHOWS),
    "googletest, open line": (GOOGLETEST.replace("  5\n", "  5\nbye"), *GOOGLETEST_SHOWS),
    "googletest, crash": (
        "[ RUN      ] Cart.Dies\nchatter\ncart: src/cart.cc:6: int total(): Assertion `items' failed.\n",
        *("googletest", "Cart.Dies", "panic", "Assertion `items' failed", "src/cart.cc:6"),
    ),
    "googletest in ctest": (CTEST_FAILED + GOOGLETEST + CTEST_SUMMARY, *GOOGLETEST_SHOWS),
    "googletest in ctest -V": (verbose(GOOGLETEST), *GOOGLETEST_SHOWS),
    "catch2": (CATCH2, *CATCH2_SHOWS),
    "catch2 in ctest -V": (verbose(CATCH2), *CATCH2_SHOWS),
    "ctest": (
        CTEST_FAILED + "cart.c:7: total is 3\n    Start 2: chatter\n" + CTEST_SUMMARY,
        *("ctest", "cart", "exception", "total is 3", "cart.c:7"),
    ),
    "ctest -V": (verbose("cart.c:7: total is 3"), "ctest", "cart", "exception", "total is 3", "cart.c:7"),
    "ctest, timeout": (
        "1/1 Test #1: cart ....***Timeout   9.01 sec\n",
        "ctest",
        "cart",
        "timeout",
        "Timeout",
        "",
    ),
    "ctest, summary": (CTEST_SUMMARY, "ctest", "cart", "exception", "Failed", ""),
    "gcc in make": (
        "[ 50%] Building chatter\nsrc/cart.h: In instantiation of ‘int total(T) [with T = int]’:\n"
        "tests/cart_test.cc:2:21:   required from here\nsrc/cart.h:1:40: error: request for member ‘size’\n"
        "    1 | return t.size();\n      |        ~~^~~~\nmake[2]: *** [chatter] Error 1\n",
        *("compiler", None, "compile_error", "src/cart.h:1:40: error: request", "tests/cart_test.cc:2"),
    ),
    "clang in ninja": (
        "FAILED: cart_test.cc.o\nclang++ -c chatter\ntests/cart_test.cc:2:9: error: use of undeclared identifier\n"
        "total(2);\n^\n1 error generated.\nninja: build stopped: subcommand failed.\n",
        *("compiler", None, "compile_error", "undeclared identifier", "tests/cart_test.cc:2"),
    ),
    "clang, in a template": (
        "/usr/include/c++/12/bits/ops.h:45:23: error: invalid operands\n  return *a < *b;\n         ~~ ^\n"
        + "/usr/include/c++/12/bits/algo.h:9:6: note: in instantiation requested here\n  chatter();\n  ^\n"
        * 9
        + "tests/cart_test.cc:4:32: note: in instantiation requested here\n1 error generated.\n",
        *("compiler", None, "compile_error", "invalid operands", "tests/cart_test.cc:4"),
    ),
    "linker": (
        "/usr/bin/ld: cart_test.cc:(.text+0x9): undefined reference to `total()'\ncollect2: error: chatter\n",
        *("compiler", None, "compile_error", "undefined reference to `total()'", "cart_test.cc"),
    ),
    "c#": (
        "tests/CartTests.cs(9,5): error CS0103: The name 'Total' does not exist\nchatter\n",
        *("compiler", None, "compile_error", "'Total' does not exist", "CartTests.cs(9,5)"),
    ),
    "rspec": (
        "Pending:\n\n  1) chatter\n     # ./spec/a_spec.rb:4:in `x'\n\nFailures:\n\n  1) Cart sums\n"
        "     Failure/Error: expect(total).to eq 5\n\n       expected: 5\n            got: 3\n"
        "     # ./spec/cart_spec.rb:2:in `block'\n\nFinished in 0.1 seconds\n",
        *("rspec", "Cart sums", "assertion", "got: 3", "spec/cart_spec.rb:2"),
    ),
    "rspec, exception": (
        "Failures:\n\n  1) Cart sums\n     Failure/Error: fetch(:price)\n\n     KeyError:\n       key not found\n"
        "     # ./lib/cart.rb:2:in `fetch'\n     # /g/rspec-core-3.1.0/lib/chatter.rb:2:in `run'\n",
        *("rspec", "Cart sums", "exception", "key not found", "lib/cart.rb:2"),
    ),
    "rspec, loading": (
        "An error occurred while loading ./spec/cart_spec.rb.\nFailure/Error: require 'cart'\n\nLoadError:\n"
        "  cannot load such file\n# ./spec/cart_spec.rb:1:in `<top (required)>'\nNo examples found.\n",
        *("rspec", None, "compile_error", "cannot load such file", "spec/cart_spec.rb:1"),
    ),
    "rspec, a hint": (
        "An error occurred while loading ./spec/cart_spec.rb. - Did you mean?\n  rspec ./spec/carts_spec.rb\n\n"
        "Failure/Error: connect\n\nIOError:\n  refused\n# ./spec/cart_spec.rb:1:in `<top (required)>'\n",
        *("rspec", None, "exception", "refused", "spec/cart_spec.rb:1"),
    ),
    "testdox": (TESTDOX, *TESTDOX_SHOWS),
    "testdox through PowerShell": (TESTDOX.encode().decode("cp437"), *TESTDOX_SHOWS),
    "minitest": (
        "  1) Failure:\nCartTest#test_sums [test/cart_test.rb:3]:\nExpected: 5\n  Actual: 3\n\n2 runs, chatter\n",
        *("minitest", "CartTest#test_sums", "assertion", "Actual: 3", "test/cart_test.rb:3"),
    ),
    "rails": (
        "E\n\nError:\nCartTest#test_sums:\nKeyError: key not found\n    lib/cart.rb:4:in 'Hash#fetch'\n\n..\nchatter\n",
        *("minitest", "CartTest#test_sums", "exception", "key not found", "lib/cart.rb:4"),
    ),
    "minitest-reporters": (
        ' FAIL["test_sums", #<Suite>, 0.1]\n test_sums#CartTest (0.10s)\n        Expected: 5\n'
        "        test/cart_test.rb:3:in `test_sums'\n",
        *("minitest", "test_sums#CartTest", "assertion", "Expected: 5", "test/cart_test.rb:3"),
    ),
    "test-unit": (
        "Failure: test_sums(CartTest)\ntest/cart_test.rb:3:in `test_sums'\n     2: chatter\n"
        f"  => 3:   assert_equal 5, total\n<5> expected but was\n<3>\n{'=' * 79}\n",
        *("minitest", "test_sums(CartTest)", "assertion", "<5> expected but was", "test/cart_test.rb:3"),
    ),
    "phpunit": (
        "There was 1 failure:\n\n1) Shop\\CartTest::testSums with data set #0 (2, 3)\n"
        "Failed asserting that 3 is 5.\n\n/srv/shop/tests/CartTest.php:3\n\n--\n\n"
        "There was 1 risky test:\n\n1) CartTest::chatter\n\nFAILURES!\n",
        *(
            "phpunit",
            "Shop\\CartTest::testSums with data set #0",
            "assertion",
            "3 is 5",
            "tests/CartTest.php:3",
        ),
    ),
    "xunit": (
        "[xUnit.net 00:00:00.51]     Shop.CartTests.Sums [FAIL]\n  Failed Shop.CartTests.Sums [3 ms]\n"
        f"  Error Message:\n   Assert.Equal() Failure\nActual:   3\n  Stack Trace:\n     {DOTNET_FRAME}\n"
        "   at System.Reflection.chatter(Object obj)\n\nFailed!  - Failed:     1, Passed:     1\n",
        *("dotnet", "Shop.CartTests.Sums", "assertion", "Actual:   3", "tests/CartTests.cs:line 9"),
    ),
    "xunit's runner": (
        "    Shop.CartTests.Sums [FAIL]\n      Assert.Equal() Failure\n      Stack Trace:\n"
        "        tests/CartTests.cs(9,0): at Shop.CartTests.Sums()\n  Finished:    chatter\n",
        *("dotnet", "Shop.CartTests.Sums", "assertion", "Assert.Equal() Failure", "CartTests.cs(9,0)"),
    ),
    "nunit": (
        f"  Failed Sums(2,3) [< 1 ms]\n  Error Message:\n     Expected: 5\n  But was:  3\n\n  Stack Trace:\n     {DOTNET_FRAME}\n"
        "  Standard Output Messages:\n chatter\n",
        *("dotnet", "Sums(2,3)", "assertion", "But was:  3", "tests/CartTests.cs:line 9"),
    ),
    "mstest": (
        f"failed Sums (12ms)\n  Assert.AreEqual failed. Actual:<3>.\n    {DOTNET_FRAME}\nchatter\n",
        *("dotnet", "Sums", "assertion", "Actual:<3>", "tests/CartTests.cs:line 9"),
    ),
}

SUREFIRE_TOTALS = "\n\nTests run: 2, Failures: 1, Errors: 1, Skipped: 0\n"
MOCHA_ERROR = "     AssertionError: expected 3 to equal 5\n      at Context.<anonymous> (test/sums.js:8:20)\n"
PLAINLY_NAMED = [
    ("Failed tests: \n  CartTest.sums:14 expected:<5> but was:<3>" + SUREFIRE_TOTALS, "CartTest.sums", "<5>"),
    (
        "Tests in error: \n  CartIT.sums:14->add:3 » NullPointer" + SUREFIRE_TOTALS,
        "CartIT.sums",
        "NullPointer",
    ),
    (
        "Failed tests: \n  TestCart.sums:14 the total is off" + SUREFIRE_TOTALS,
        "TestCart.sums",
        "total is off",
    ),
    ("[ERROR] Failures: \n[ERROR]   CartSpec.sums:14 too low" + SUREFIRE_TOTALS, "CartSpec.sums", "too low"),
    ("  1 failing\n\n  1) \n       cart\n         sums:\n" + MOCHA_ERROR, "cart sums", "3 to equal 5"),
    ("  1 failing\n\n  1) \n       \n         sums:\n" + MOCHA_ERROR, "sums", "3 to equal 5"),
    (
        "  2 failing\n\n  1) tax:\n     Error: no\n\n  2) \n       sums:\n" + MOCHA_ERROR,
        "sums",
        "3 to equal 5",
    ),
    ("    1 failing\n\n    1) \n       cart\n         sums:\n" + MOCHA_ERROR, "cart sums", "3 to equal 5"),
]

NO_FAILURE = [
    "[ RUN      ] Cart.Sums\nAssertion `x' failed, as it should\n[       OK ] Cart.Sums (0 ms)\n",
    "[ RUN      ] Cart.Sums\n",
    CATCH2.replace("FAILED:", "FAILED - but was ok:").replace("1 failed", "1 passed"),
    "1/1 Test #1: cart ....***Skipped   0.01 sec\n",
    "a.cc: In function ‘int main()’:\na.cc:2:7: warning: unused variable\n",
    "conftest.c:9:10: fatal error: zlib.h: No such file or directory\n",
    "shop/cart.py:3:1: error: Name 'total' is not defined\n",
    "Errors:\n  config.yml is missing\n",
    "Error:\nSee issue #3 for more:\n",
]


def excerpt(log):
    return excerpt_lines(log.splitlines(), roots=["/srv/shop"])


@pytest.mark.parametrize("tool", LOGS)
def test_the_excerpt_has_the_test_its_error_and_its_place(tool):
    log, framework, name, kind, error, place = LOGS[tool]
    found = excerpt(log)
    assert (found.framework, found.test_names, found.kind) == (framework, (name,) if name else (), kind)
    assert error in found.text
    assert place in found.text
    assert "chatter" not in found.text


@pytest.mark.parametrize(("log", "name", "error"), PLAINLY_NAMED)
def test_a_summary_or_an_untitled_suite_still_names_the_failure(log, name, error):
    found = excerpt(log)
    assert name in found.test_names
    assert error in found.text


@pytest.mark.parametrize("log", NO_FAILURE)
def test_what_only_resembles_a_failure_gives_nothing(log):
    assert excerpt(log) is None


def test_a_failed_test_comes_before_an_earlier_compile_error():
    assert excerpt(LOGS["linker"][0] + GOOGLETEST).framework == "googletest"


def test_numbered_lines_keep_their_numbers_outside_ctest():
    assert "1: apple" in excerpt(GOOGLETEST.replace("  5\n", "1: apple\n")).text


@pytest.mark.parametrize("filling", [" ", ".", "(", "a", "[1", "a(A", "/", "1:", " #"])
def test_long_lines_take_little_time(filling):
    lines = {line for log, *_ in LOGS.values() for line in log.splitlines()}
    log = [line[:20] + filling * (3900 // len(filling)) + "x" for line in sorted(lines)]
    started = time.process_time()
    excerpt_lines(log)
    assert time.process_time() - started < 5
