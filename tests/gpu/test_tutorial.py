"""The PyTorch part of docs/tutorial.md. Each section starts from the examples as they are."""

import importlib.util

import pytest
from tutorial import ON_A_GPU, Reader

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)


@pytest.mark.parametrize("section", ON_A_GPU)
def test_the_page_shows_what_happens(command, tmp_path, section):
    Reader(command, tmp_path).follow(section)
