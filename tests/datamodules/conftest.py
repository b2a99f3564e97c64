import pytest

from tests import rhythm_releases, tag_releases


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """A data folder with the rhythm and tag releases, and each one's answers by its name."""
    data = tmp_path_factory.mktemp("releases")
    return data, rhythm_releases.write_all(data) | tag_releases.write_all(data)


@pytest.fixture
def data(written):
    return written[0]
