import importlib
import runpy
from pathlib import Path

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_reference.py"))


def test_every_public_name_can_be_imported_and_has_a_docstring():
    for module in REFERENCE["MODULES"]:
        loaded, names = importlib.import_module(module), REFERENCE["public_names"](module)
        assert all(hasattr(loaded, name) for name in names)
        assert [name for name in names if not REFERENCE["find"](module, name)[1]] == []


def test_the_reference_is_up_to_date():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["page"](), "run python docs/make_reference.py"
