"""The Python blocks of the manual run, those of one page after each other, and the README's race is found."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.torch


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if blocks(page, "python")]


@pytest.fixture(autouse=True)
def examples(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_of_a_page_runs(page, run_torch, tmp_path):
    (tmp_path / "page.py").write_text("\n".join([*blocks(page, "python"), "print('all ran')"]))
    assert "all ran" in run_torch("page.py")


def test_the_readmes_race_is_found_as_it_shows(run_pytest):
    printed = run_pytest(ROOT / "examples/test_reverse", "--wavegate", "gfx942", status=1)
    [shown] = blocks(ROOT / "README.md", "text")
    for line in shown.splitlines():
        assert line.strip().removeprefix("--> ") in printed
