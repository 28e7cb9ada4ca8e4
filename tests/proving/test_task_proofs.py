"""What a proof of each task is, in Python and in Go. Every change has a file that was not needed."""

import json
from pathlib import Path

import pytest

from curation.proving.minimising import smallest
from curation.proving.task_proof import task_proofs
from curation.samples.sample import Sample, SnapshotRef
from curation.samples.task import tasks
from tests.support.samples import read_rows, write_rows

WORDS = "Charge the reduced rate on what schools order, as the new law demands"


@pytest.fixture
def prove(arb, repo):
    """Proves one change's candidates, which have as gold whatever changed of the kind that their task asks for."""

    def call(before, after, *asked, anchor="", flags=("--no-sandbox",)):
        base, fix = repo.commit("Start", before), repo.commit(WORDS, after)
        changed = [path for path in after if path in before]
        tests = [path for path in changed if "test" in path and path.endswith((".py", ".go"))]
        hunks = repo.git("diff", "-U1", base, fix, "--", anchor).split("\n@@ ") if anchor else ["", ""]
        shapes = {
            "code2test": ({"pr_title": WORDS, "pr_body": "", "changed_file": "x"}, {"related_tests": tests}),
            "issue2code": (
                {"title": WORDS, "body": ""},
                {"root_cause_files": sorted(set(changed) - set(tests))},
            ),
            "edit2ripple": (
                {"intent": WORDS, "anchor_file": anchor, "anchor_diff": f"@@ {hunks[-1]}"},
                {"files": [path for path in changed if path != anchor]},
            ),
        }
        rows = [
            Sample.create(
                task,
                SnapshotRef("acme/shop", base),
                1,
                query=shapes[task][0],
                gold=shapes[task][1] | {"fix_commit": fix, "hard_negative_files": []},
                metadata={"evidence": {"source": "same_change", "strength": 0.5}},
            ).row
            for task in asked
        ]
        arb("reproduce", write_rows(Path("mined.jsonl"), rows), "--out", "proven.jsonl", "--jobs", 1, *flags)
        return [Sample(row) for row in read_rows(Path("proven.jsonl"))]

    return call


def shown(sample):
    assert sample.is_proven, sample.evidence
    return sample.gold_files, sample.supporting_files


def py_test(name, body, top="from shop import cart, tax\n"):
    return f"{top}\n\ndef test_{name}():\n    assert {body}\n"


SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "def rate():\n    return 5\n",
    "shop/cart.py": "from shop import tax\n\n\ndef total():\n    return 100 + tax.rate()\n",
    "shop/mail.py": "GREETING = 'hi'\n",
    "tests/test_tax.py": py_test("rate", "tax.rate() == 5"),
    "tests/test_cart.py": py_test("total", "cart.total() > 100"),
    "tests/test_mail.py": py_test("mail", "1"),
}
IDLE = {"shop/mail.py": "GREETING = 'hello'\n", "tests/test_mail.py": py_test("mail", "2")}
NEW_RATE = {
    "shop/tax.py": "def rate():\n    return 7\n",
    "tests/test_tax.py": py_test("rate", "tax.rate() == 7"),
}
BY_KIND = {
    "shop/tax.py": "def rate(kind):\n    return 5\n",
    "shop/cart.py": SHOP["shop/cart.py"].replace("rate()", "rate('goods')"),
    "tests/test_tax.py": py_test("rate", "tax.rate('goods') == 5"),
}


def test_every_task_that_says_it_can_be_proven_has_a_proof():
    assert set(task_proofs()) == {name for name, task in tasks().items() if task.can_be_proven}


def test_two_parts_that_only_need_each_other_are_not_among_the_smallest():
    assert smallest("abc", lambda parts: "a" in parts and ("b" in parts) == ("c" in parts)) == ["a"]


@pytest.mark.usefixtures("local_pytest")
@pytest.mark.slow
class TestInPython:
    def test_a_test_that_fails_before_is_gold_and_one_that_runs_the_lines_supports(self, prove):
        unrelated = "\n\ndef test_other():\n    assert {}\n"
        before = SHOP | {"tests/test_tax.py": SHOP["tests/test_tax.py"] + unrelated.format(1)}
        after = NEW_RATE | IDLE | {"tests/test_tax.py": NEW_RATE["tests/test_tax.py"] + unrelated.format(2)}
        [sample] = prove(before, after, "code2test")
        assert shown(sample) == (["tests/test_tax.py"], ["tests/test_cart.py", "tests/test_mail.py"])
        assert sample.spans == [("tests/test_tax.py", 5, 5)]
        assert sample.task.name == "code2test"
        assert sample.evidence["covering_tests"] == ["tests/test_cart.py"]
        assert sample.evidence["mined"]["gold"] == ["tests/test_tax.py", "tests/test_mail.py"]
        assert "fail_to_pass" not in sample.evidence

    def test_each_side_is_run_three_times_and_no_more(self, prove):
        prove(SHOP, NEW_RATE, "code2test")
        [cost] = json.loads(Path("proven.report.json").read_text())["costs"]
        assert cost["seconds"]["runs"] == 6

    def test_a_test_whose_old_form_fails_after_is_gold(self, prove):
        loosened = {"tests/test_tax.py": py_test("rate", "tax.rate() > 0")}
        [sample] = prove(SHOP, NEW_RATE | IDLE | loosened, "code2test")
        assert sample.evidence["shown_by"] == {"tests/test_tax.py": "its old form fails on the new code"}
        assert sample.gold_files == ["tests/test_tax.py"]

    @pytest.mark.parametrize("data", ["tests/data/rate.txt", "tests/helpers.py"])
    def test_a_test_that_only_new_data_makes_fail_is_not_gold(self, prove, data):
        reads = py_test("rate", f"str(tax.rate()) in open('{data}').read()")
        before = SHOP | {"tests/test_tax.py": reads, data: "RATE = 5\n"}
        after = NEW_RATE | {
            "tests/test_tax.py": f"{reads}\n\ndef test_more():\n    pass\n",
            data: "RATE = 7\n",
        }
        [sample] = prove(before, after, "code2test")
        assert sample.evidence["unproven"]["reason"] == "no_failure"

    def test_a_file_that_only_a_new_helper_keeps_from_loading_is_not_gold(self, prove):
        uses = "import os, sys\nsys.path.append(os.path.dirname(__file__))\nimport helpers\n"
        before = SHOP | {"tests/helpers.py": "", "tests/test_mail.py": py_test("mail", "1", uses)}
        after = {
            "shop/tax.py": SHOP["shop/tax.py"] + "\nREDUCED = 2\n",
            "tests/helpers.py": "from shop.tax import REDUCED\n",
            "tests/test_tax.py": py_test("rate", "tax.REDUCED"),
            "tests/test_mail.py": py_test("mail", "2", uses),
        }
        [sample] = prove(before, after, "code2test")
        assert sample.gold_files == ["tests/test_tax.py"]

    def test_a_line_that_every_test_runs_makes_none_supporting(self, prove):
        many = {f"tests/test_more{number}.py": SHOP["tests/test_cart.py"] for number in range(5)}
        [sample] = prove(SHOP | many, NEW_RATE, "code2test")
        assert shown(sample) == (["tests/test_tax.py"], [])

    def test_what_running_cannot_decide_stays_unproven_and_is_not_frozen_where_proof_is_required(
        self, arb, prove
    ):
        [sample] = prove(SHOP, IDLE, "code2test")
        assert (sample.is_proven, sample.gold_files) == (False, ["tests/test_mail.py"])
        assert sample.evidence["unproven"]["reason"] == "no_failure"
        Path("releases/v2").mkdir(parents=True)
        Path("releases/v2/release.toml").write_text('[proof]\ncode2test = "required"\n')
        assert "not_proven" in arb("freeze", "v2", "proven.jsonl", "--allow-unaudited", code=1).err
        arb("freeze", "v3", "proven.jsonl", "--allow-unaudited")

    def test_the_ripple_is_what_mends_the_tests_that_the_anchor_breaks(self, prove):
        [sample] = prove(SHOP, BY_KIND | IDLE, "edit2ripple", anchor="shop/tax.py")
        assert shown(sample) == (["shop/cart.py", "tests/test_tax.py"], sorted(IDLE))
        assert sample.spans == [("shop/cart.py", 5, 5), ("tests/test_tax.py", 5, 5)]

    def test_what_another_edit_of_the_anchors_file_needs_is_not_the_anchors_ripple(self, prove):
        other = "def {}():\n    return 'hi'\n" + "\n" * 9
        caller = "def twice():\n    return 2 * rate({})\n" + "\n" * 9
        uses = "from shop import tax\nGREETING = tax.{}()\n"
        before = SHOP | {
            "shop/tax.py": other.format("greet") + caller.format("") + SHOP["shop/tax.py"],
            "tests/test_cart.py": py_test("total", "cart.total() > tax.twice()"),
            "shop/mail.py": uses.format("greet"),
            "tests/test_mail.py": py_test("mail", "mail.GREETING", "from shop import mail\n"),
        }
        after = BY_KIND | {
            "shop/tax.py": other.format("welcome") + caller.format("1") + BY_KIND["shop/tax.py"],
            "shop/mail.py": uses.format("welcome"),
        }
        [sample] = prove(before, after, "edit2ripple", anchor="shop/tax.py")
        assert shown(sample) == (["shop/cart.py", "tests/test_tax.py"], ["shop/mail.py"])

    def test_an_anchor_that_breaks_nothing_proves_nothing_however_the_new_tests_fail(self, prove):
        after = {
            "shop/tax.py": "def rate(kind=None):\n    return 5\n",
            "shop/cart.py": SHOP["shop/cart.py"] + "\nKIND = 'goods'\n",
            "tests/test_cart.py": SHOP["tests/test_cart.py"] + py_test("kind", "cart.KIND", ""),
        }
        [sample] = prove(SHOP, after, "edit2ripple", anchor="shop/tax.py")
        assert sample.evidence["unproven"]["reason"] == "no_break"

    def test_an_issues_gold_is_what_the_tests_need_and_one_set_of_runs_serves_two_tasks(self, prove):
        issue, tests = prove(SHOP, NEW_RATE | {"shop/mail.py": "GREETING = 1\n"}, "issue2code", "code2test")
        assert shown(issue) == (["shop/tax.py"], ["shop/mail.py"])
        assert (issue.task.name, issue.query.fields["title"], tests.is_proven) == ("issue2code", WORDS, True)
        runs = [
            cost["seconds"]["runs"] for cost in json.loads(Path("proven.report.json").read_text())["costs"]
        ]
        assert runs[0] >= 6
        assert runs[1] == 0


def go_file(*functions, package="shop"):
    return f"package {package}\n\n" + "\n\n".join(functions) + "\n"


def go_test(name, condition):
    return go_file(
        'import "testing"',
        f"func Test{name}(t *testing.T) {{\n\tif !({condition}) {{\n\t\tt.Fail()\n\t}}\n}}",
    )


GO_SHOP = {
    "go.mod": "module acme.test/shop\n\ngo 1.18\n",
    "tax.go": go_file("func Rate() int {\n\treturn 5\n}"),
    "cart.go": go_file("func Total() int {\n\treturn 100 + Rate()\n}"),
    "mail.go": go_file('const Greeting = "hi"'),
    "till/till.go": go_file('import "acme.test/shop"', "var Rate = shop.Rate()", package="till"),
    "tax_test.go": go_test("Rate", "Rate() == 5"),
    "cart_test.go": go_test("Total", "Total() > 100"),
    "mail_test.go": go_test("Mail", "1 > 0"),
}
GO_IDLE = {"mail.go": go_file('const Greeting = "hello"'), "mail_test.go": go_test("Mail", "2 > 0")}
GO_BY_KIND = {
    path: GO_SHOP[path].replace("func Rate()", "func Rate(kind int)").replace("Rate()", "Rate(1)")
    for path in ("tax.go", "cart.go", "till/till.go", "tax_test.go")
}


@pytest.mark.full
class TestInGo:
    def test_one_files_compile_error_makes_no_other_test_file_gold(self, prove):
        tests, ripple = prove(
            GO_SHOP, GO_BY_KIND | GO_IDLE, "code2test", "edit2ripple", anchor="tax.go", flags=()
        )
        assert shown(tests) == (["tax_test.go"], ["cart_test.go", "mail_test.go"])
        assert shown(ripple) == (["cart.go", "tax_test.go", "till/till.go"], sorted(GO_IDLE))
        assert ripple.evidence["shown_by"]["till/till.go"] == "go build fails without it"

    def test_a_file_that_only_takes_up_another_ones_new_helper_is_not_gold(self, prove):
        after = GO_BY_KIND | {
            "tax_test.go": GO_BY_KIND["tax_test.go"] + "\nfunc two() int {\n\treturn 2\n}\n",
            "mail_test.go": go_test("Mail", "two() > 0"),
        }
        [sample] = prove(GO_SHOP, after, "code2test", flags=())
        assert sample.gold_files == ["tax_test.go"]

    def test_a_loosened_test_and_an_issue(self, prove):
        after = GO_IDLE | {
            "tax.go": GO_SHOP["tax.go"].replace("5", "7"),
            "tax_test.go": go_test("Rate", "Rate() > 0"),
            "cart_test.go": go_test("Total", "Total() == 107"),
        }
        tests, issue = prove(GO_SHOP, after, "code2test", "issue2code", flags=())
        assert tests.evidence["shown_by"] == {
            "cart_test.go": "its new form fails on the old code",
            "tax_test.go": "its old form fails on the new code",
        }
        assert shown(issue) == (["tax.go"], ["mail.go"])


# By tool: the project's other files, and then the anchor, its caller and a file that is not needed.
CHECKED = {
    "mypy": (
        {"pyproject.toml": "[tool.mypy]\n", "shop/__init__.py": ""},
        {
            "shop/tax.py": "def rate(KIND) -> int:\n    return 5\n",
            "shop/cart.py": "from shop import tax\nWRONG: str = 1\nTOTAL = tax.rate(ONE)\n",
            "shop/mail.py": "GREETING = 'hi ONE'\n",
        },
        "kind: int",
    ),
    "tsc": (
        {
            "package.json": json.dumps(
                {"scripts": {"types": "tsc"}, "devDependencies": {"typescript": "5.3.3"}}
            ),
            "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": []}}',
        },
        {
            "src/tax.ts": "export function rate(KIND) {\n  return 5\n}\n",
            "src/cart.ts": "import { rate } from './tax'\nconst wrong: string = 1\nexport const total = rate(ONE)\n",
            "src/mail.ts": "export const greeting = 'hi ONE'\n",
        },
        "kind: number",
    ),
    "cargo check": (
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "Cargo.lock": 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n',
            "src/lib.rs": "pub mod cart;\npub mod mail;\npub mod tax;\n",
        },
        {
            "src/tax.rs": "pub fn rate(KIND) -> u8 {\n    5\n}\n",
            "src/cart.rs": "pub fn total() -> u8 {\n    crate::tax::rate(ONE)\n}\n",
            "src/mail.rs": 'pub const GREETING: &str = "hi ONE";\n',
        },
        "kind: u8",
    ),
}


@pytest.mark.full
@pytest.mark.parametrize("tool", CHECKED)
def test_a_build_or_a_type_check_shows_a_ripple_that_no_test_meets(prove, tool):
    rest, sources, parameter = CHECKED[tool]
    before, after = (
        {path: text.replace("KIND", kind).replace("ONE", one) for path, text in sources.items()}
        for kind, one in (("", ""), (parameter, "1"))
    )
    anchor, caller, idle = sources
    [sample] = prove(rest | before, after, "edit2ripple", anchor=anchor, flags=())
    assert shown(sample) == ([caller], [idle])
    assert sample.evidence["shown_by"] == {caller: f"{tool} fails without it"}
