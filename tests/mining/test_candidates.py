"""Candidates that no retriever could answer are dropped."""

import pytest

from curation.mining.anchors import passive_lines
from curation.mining.text import is_placeholder_title
from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP

TITLE = "Charge a customs fee on parcels sent abroad"


@pytest.mark.parametrize(
    "title", ["wip: customs fees for parcels", "Merge commit from fork", "[WIP] customs parcels fee"]
)
def test_a_placeholder_title_is_dropped(shop, mine, title):
    shop.append(f"{title}\n\nParcels pay customs.", CUSTOMS | CUSTOMS_TEST)
    assert mine().reasons == ["title_says_nothing"]


@pytest.mark.parametrize(
    "title", ["Wipe the basket", "Temp files are left behind", "Merge commits lose their author"]
)
def test_titles_that_only_begin_alike_stay(title):
    assert not is_placeholder_title(title)


@pytest.mark.parametrize(
    ("before", "after", "reasons"),
    [
        (
            "one()\ntwo()\nthree()\na()\nb()\nc()\nd()\n",
            "a()\nb()\nc()\nd()\none()\ntwo()\nthree()\n",
            ["only_moved"],
        ),
        ('assert error == "shipping.py:12"\n', 'assert error == "shipping.py:15"\n', ["only_moved"]),
        ("CODES = [1, 2, 3, 4]\n", "CODES = [2, 3, 4, 5]\n", ["only_moved"]),
        ("assert cost == 4\n", "assert cost == 11\n", []),
    ],
)
def test_a_test_that_was_only_reordered_or_renumbered_is_no_gold(shop, mine, before, after, reasons):
    shop.commit("A test", {"tests/test_basket.py": before})
    shop.write({"tests/test_basket.py": after})
    shop.append(TITLE, CUSTOMS)
    assert mine().reasons == ["no_source_change", *reasons]


def test_main_tests_in_a_new_file_are_recorded_and_weaken_the_evidence(shop, mine):
    shop.write({"tests/test_customs.py": CUSTOMS_TEST["tests/test_shipping.py"] * 3})
    shop.append(TITLE, CUSTOMS | CUSTOMS_TEST)
    evidence = mine().kept[0]["metadata"]["evidence"]
    assert evidence["new_test_files"] == ["tests/test_customs.py"]
    assert "main_tests_in_new_file" in evidence["signals"]
    assert evidence["strength"] == 0.5


def test_passive_lines_are_imports_exports_and_documentation():
    text = (
        'from a import (\n    b_c,\n)\nTEXT = """\nx\n"""\nrun()\ndef f():\n    """\n    >>> b_c()\n    """\n'
        "export {\n  bC,\n}\npub use a::{\n  b_c,\n};\n"
    )
    assert passive_lines(text) == {1, 2, 3, 9, 10, 11, 12, 13, 14, 15, 16, 17}


def test_an_export_list_and_a_docs_example_are_no_anchors(shop, mine):
    exports = '__all__ = [\n    "basket",\n%s]\n'
    shop.commit("Exports", {"shop/api.py": exports % "", "shop/code_examples/first.py": "x = 1\n"})
    shop.commit(
        TITLE,
        {"shop/api.py": exports % '    "customs_fee",\n', "shop/code_examples/first.py": "customs_fee()\n"},
    )
    assert mine("edit2ripple").reasons == ["no_ripple", "passive_anchor"]


def test_code_that_moves_between_files_is_no_ripple(shop, mine):
    function = "\n\ndef customs_fee(parcel):\n    rate = tariff_of(parcel)\n    return rate * 7\n"
    shop.append("A fee", {"shop/prices.py": function})
    shop.commit(
        TITLE,
        {"shop/prices.py": SHOP["shop/prices.py"], "shop/shipping.py": SHOP["shop/shipping.py"] + function},
    )
    assert mine("edit2ripple").reasons == ["no_ripple", "only_moved"]


@pytest.mark.parametrize(
    ("title", "leads"),
    [
        (TITLE, None),
        ("Make shipping_cost include the customs fee", {"shop/shipping.py": "nearby_name"}),
        ("Shipping abroad costs a customs fee", {"shop/shipping.py": "file_name"}),
    ],
)
def test_a_ripple_of_a_new_name_needs_another_lead(shop, mine, title, leads):
    shop.write({"shop/shipping.py": SHOP["shop/shipping.py"].replace("* 4", "* 4 + customs_fee()")})
    shop.append(title, {"shop/prices.py": CUSTOMS["shop/shipping.py"]})
    mined = mine("edit2ripple")
    assert [row["metadata"]["evidence"]["leads"] for row in mined.kept] == ([leads] if leads else [])
    assert mined.reasons == ([] if leads else ["no_lead"])


@pytest.mark.parametrize(
    "other",
    [
        {"shop/limits.py": "def most_items():\n    return 12\n"},
        {"shop/limits.h": "typedef void (*on_full)(void);\n"},
        {"shop/limits.py": None},
    ],
    ids=["edited", "header", "deleted"],
)
def test_a_ripple_is_dropped_if_its_gold_may_lack_a_changed_source_file(shop, mine, other):
    limits = {
        "shop/limits.py": "def most_items():\n    return count_of(SHELF)\n",
        "shop/limits.h": "typedef int (*on_full)(char);\n",
    }
    shop.commit("Limits", limits)
    renamed = {
        path: SHOP[path].replace("apply_discount", "take_off")
        for path in ("shop/prices.py", "shop/basket.py")
    }
    shop.commit("Name the discount step after what it does", renamed | other)
    assert mine("edit2ripple").reasons == ["no_ripple", "mixed_change"]
