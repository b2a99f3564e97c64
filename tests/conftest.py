import os
import shutil
from pathlib import Path

import pytest

import musicbench
from tests import ensemble_releases, releases, rhythm_releases, tag_releases
from tests.helpers import BRIEF, TEST_ITEMS

DATA = os.environ.get("MUSICBENCH_DATA")
REAL_DATA = Path(DATA).absolute() if DATA else None


def pytest_collection_modifyitems(items):
    """The demo takes a third of all the time. Begun late, it would leave the other workers idle."""
    items.sort(key=lambda item: not item.name.startswith("test_the_demo_beats"))


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's data, cache or W&B account."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("WANDB_", "MUSICBENCH_")):
                patch.delenv(name)
        patch.setenv("MUSICBENCH_CACHE", str(home / "cache"))
        for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("LOGS_OF_TESTS", str(home))
        patch.setenv("WANDB_MODE", "disabled")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    if REAL_DATA is None:
        pytest.skip("needs real music: set MUSICBENCH_DATA to a folder with gtzan and maps")
    return REAL_DATA


def _beside(real_data, name):
    if not (real_data.parent / name).is_dir():
        pytest.skip(f"needs the folder {name} beside MUSICBENCH_DATA")
    return real_data.parent / name


@pytest.fixture(scope="session")
def samples(real_data):
    return _beside(real_data, "samples")


@pytest.fixture(scope="session")
def third_party(real_data):
    return _beside(real_data, "third-party")


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A data folder with a small generated copy of each release. Tests must not change it."""
    data = tmp_path_factory.mktemp("generated")
    for write in releases.ALL:
        write(data)
    return data


@pytest.fixture(scope="session")
def all_generated(generated, tmp_path_factory):
    """The same, with the further datasets that few tests need."""
    data = shutil.copytree(generated, tmp_path_factory.mktemp("all") / "data")
    releases.irmas_stand_in(data)
    rhythm_releases.write_all(data)
    ensemble_releases.write_all(data)
    tag_releases.write_all(data)
    return data


@pytest.fixture(scope="session")
def trained(generated, tmp_path_factory):
    """A briefly trained result of the main benchmarks on recorded music, by name."""
    own = tmp_path_factory.getbasetemp()  # xdist's workers share one folder, and so the training
    out = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    results = musicbench.run(*TEST_ITEMS, data=generated, out=out, settings=BRIEF)
    return {result.benchmark: result for result in results}
