import pytest

from curation.languages.roles import Roles, role_of

EXPECTED = {
    "source": "src/latest.py attest.go src/rebuild/x.py src/build/plan.ts src/click/testing.py "
    "src/main/java/org/example/test/Contest.java src/main/java/org/junit/RunTest.java lib/a/spec.rb src/Latest.cs "
    "tokio-test/src/io.rs src/docs/render.py shop/news/feed.py api/docs/handler.go server/samples/a.js src/parser.y "
    "src/arc.js crc.ts src/main/java/o/DockerfileParser.java shop/makefile_reader.py src/db.config.ts "
    "src/templates/history.html lib/shop/mail.erb src/commonMain/kotlin/ConnectionSpec.kt src/main/resources/messages.properties",
    "test": "tests/test_utils.py src/test/java/support/ATest.java "
    "tests/test_a.py a/b_test.go tests/builder/help.rs src/x/tests.rs src/a.spec.ts a/__tests__/b.js "
    "a/testdata/b.txtar cmd/testdata/script/b.txt features/a.feature "
    "core/src/test/java/a/BTest.java testing/test_x.py spec/a_spec.rb App.Tests/Thing.cs src/a_unittest.cc src/tests.c "
    "tests/shop.test tests/unit/cart.tcl playground/css/__tests__/css.spec.ts",
    "fixture": "tests/snapshots/a.fish tokio/tests/support/signal.rs tests/helpers.py "
    "src/test/resources/a/Sample.java tests/conftest.py tests/data/a.json testdata/x.go tests/__init__.py a/__tests__/fixtures/b.js",
    "docs": "tests/README.md docs/conf.py CHANGES.rst src/CHANGES.txt LICENSE-MIT changelog/12.bugfix.rst",
    "example": "examples/a.rs benches/b.rs",
    "config": "Cargo.toml .eslintrc.js src/.babelrc.js Dockerfile.dev src/Makefile.am setup.py vite.config.ts .github/workflows/ci.yml build.gradle.kts",
    "generated": "dist/a.js vendor/x/y.go Cargo.lock pnpm-lock.yaml api/a.pb.go a/b.min.js test/gtest/gtest.h",
}


@pytest.mark.parametrize(
    ("role", "path"), [(role, path) for role, paths in EXPECTED.items() for path in paths.split()]
)
def test_roles_follow_segments_and_conventions(role, path):
    assert role_of(path) == role


def test_a_repository_can_override_them():
    roles = Roles({"test": ["checks/**/*.py"]})
    assert (roles("checks/deep/a.py"), roles("src/a.py")) == ("test", "source")
