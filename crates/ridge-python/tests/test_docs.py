"""The Python examples in the README, the docs and the docstrings run."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ridge_rs import _ridge

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.name: "\n".join(blocks)
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_page(page, tmp_path):
    """A page's blocks run in order, as one script, beside a copy of the sample data."""
    if "pyspark" in PAGES[page] and not shutil.which("java"):
        pytest.skip("Spark needs Java 17")
    shutil.copytree(ROOT / "data", tmp_path / "data")
    subprocess.run([sys.executable, "-c", PAGES[page]], cwd=tmp_path, check=True, timeout=600)


def test_docstrings():
    failed, attempted = doctest.testmod(_ridge)
    assert attempted > 0
    assert failed == 0
