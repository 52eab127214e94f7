import pytest


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Default results folders are relative, and must never land in the checkout."""
    monkeypatch.chdir(tmp_path)
