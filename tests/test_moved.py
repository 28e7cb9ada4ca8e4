import importlib
import sys

import pytest

from curation.moved import MOVED
from curation.proving.proof import ProofBudget
from curation.workspace.version import Version

pytestmark = pytest.mark.filterwarnings("ignore:.*has moved to:DeprecationWarning")


@pytest.mark.parametrize("former", MOVED)
def test_a_former_module_says_where_it_has_moved(former):
    sys.modules.pop(f"curation.{former}", None)
    with pytest.warns(DeprecationWarning, match=f"has moved to curation.{MOVED[former][0]}"):
        importlib.import_module(f"curation.{former}")


def test_former_names_are_the_present_objects():
    assert importlib.import_module("curation.core.workspace").Version is Version
    assert importlib.import_module("curation.execution.proof").Rigour is ProofBudget


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("curation.execution.nothing")
