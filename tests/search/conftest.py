import pytest

from btwizard.search import store


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    """Where unfinished searches wait. Each test has its own, so that none resumes another's."""
    folder = tmp_path_factory.mktemp("searches")
    monkeypatch.setattr(store, "cache_folder", lambda name: folder)
    return folder
