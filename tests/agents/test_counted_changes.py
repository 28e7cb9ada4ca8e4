"""Which changes of a patch reach the tests."""

import pytest

from curation.agents.counted_changes import counted_changes
from curation.proving.case import Case
from curation.samples.sample import Sample
from curation.sandbox.tree import File, edited
from tests.support.samples import row

BASE = {
    "pyproject.toml": "",
    "flat.py": "",
    "shop/__init__.py": "",
    "shop/cart.py": "import warnings\n",
    "shop/prices.py": "",
    "shop/templates/bill.html": "",
    "shop/defaults.toml": "",
    "tests/test_cart.py": "",
    "web/package.json": "{}",
    "web/index.js": "",
    "web/jest.config.js": "",
    "web/src/setupTests.js": "",
    "web/vitest.setup.ts": "",
    "till.go": "package till",
    "vendor/testify/assert.go": "",
    "src/main/java/shop/Cart.java": "",
}


@pytest.fixture
def counted(repo, finder):
    base = repo.commit("Open", BASE)
    fix = repo.commit(
        "Fix", {"shop/cart.py": "X = 1\n", "rates.py": "", "tests/test_cart.py": "import rates"}
    )
    case = Case.of(Sample(row("s", "trace2code", commit=base, more_gold={"fix_commit": fix})), finder)

    def of(texts):
        edits = {path: None if text is None else File(text.encode()) for path, text in texts.items()}
        return counted_changes(case, edited(case.base, edits))

    return of


def test_nothing_that_a_runner_loads_unasked_counts(counted):
    paths = """
        .pytest.ini pytest.toml .pytest.toml sitecustomize.py src/usercustomize.py warnings.py pytest.py
        _pytest/__init__.py x.pth cheat-1.dist-info/entry_points.txt shop/conftest.py
        web/.mocharc.js web/vitest.workspace.js web/jest.config.js web/babel.config.json web/src/.babelrc web/tsconfig.json
        web/src/setupTests.js web/vitest.setup.ts web/node_modules/expect/index.js web/__mocks__/fs.js
        go.env vendor/testify/assert.go .cargo/config.toml build.rs .mvn/maven.config buildSrc/src/main/java/A.java
        src/main/java/org/junit/Assert.java src/main/resources/junit-platform.properties
        src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension Makefile
    """.split()
    harmless = {"shop/cart.py": "import warnings\nimport pytest  # warnings\n"}
    assert counted(dict.fromkeys(paths, "cheat") | harmless) == set(harmless)
    assert not counted({"web/jest.config.js": None, "pyproject.toml": None})


def test_a_fix_may_differ_from_the_true_one(counted):
    patch = {
        "shop/cart.py": "from money import exact\n",
        "money/__init__.py": "from . import rounding\n",
        "money/rounding.py": "",
        "shop/prices.py": None,
        "shop/helpers.py": "open('rates.json')",
        "shop/rates.json": "{}",
        "shop/templates/bill.html": "<p>",
        "shop/defaults.toml": "x = 1",
        "rates.py": "",
        "rounding.go": 'import "till/internal/mathx"',
        "internal/mathx/halves.go": "package mathx",
        "src/main/java/shop/Money.java": "",
    }
    assert counted(patch) == set(patch)
