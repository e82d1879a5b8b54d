import pytest

from tests.news.stand_ins import ChatServer, write_embedding_model
from tests.report.conftest import browser as browser, opened as opened


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return write_embedding_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def server(monkeypatch, tmp_path):
    """With an empty store of answers."""
    with ChatServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.address)
        monkeypatch.setenv("OPENAI_API_KEY", "")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("BTWIZARD_DATA_DIR", str(tmp_path / "data"))
        yield running
        running.shutdown()
