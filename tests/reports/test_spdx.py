import pytest

from curation.reports.spdx import _spdx, identify


def text_of(name):
    return _spdx()[name].license_text.replace("<year> <copyright holders>", "2020 Ada")


@pytest.mark.parametrize(
    "name",
    "MIT MIT-0 ISC 0BSD BSD-2-Clause BSD-3-Clause BSD-4-Clause Apache-2.0 EPL-1.0 EPL-2.0 MPL-2.0 BSL-1.0 Unlicense".split(),
)
def test_a_licence_is_told_from_those_that_resemble_it_however_it_is_wrapped(name):
    assert identify(text_of(name)) == identify("# " + text_of(name).replace(" the ", "\r\n# the ")) == name


@pytest.mark.parametrize(
    "text",
    [
        f"{text_of('MIT')}\nThis software may not be used for commercial purposes.",
        f"MIT, but no commercial use.\n\n{text_of('MIT')}",
        f"{text_of('BSD-3-Clause')}\nUse by our competitors requires our written permission.",
        f"Subject to the Commons Clause.\n{text_of('Apache-2.0')}\n{text_of('MIT')}",
        *map(text_of, ["JSON", "BUSL-1.1", "SSPL-1.0", "CC-BY-NC-4.0"]),
        "All rights reserved.",
        "",
    ],
    ids=range(10),
)
def test_a_licence_that_is_not_for_everyone_is_not_recognised(text):
    assert identify(text) is None


def test_a_projects_own_licence_comes_before_those_of_what_it_includes():
    others = f"Parts must be used as follows.\n{text_of('GPL-2.0-only')}\n{text_of('BSD-4-Clause')}"
    assert identify(f"{text_of('BSD-2-Clause')}\n{others}") == "BSD-2-Clause"
    assert identify(text_of("GPL-2.0-or-later")) == "GPL-2.0"
