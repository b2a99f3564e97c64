import json
import subprocess
import sys
import zipfile

from tests.helpers import ROOT, TINY, as_flags, cli


def test_a_wheel_built_from_the_sdist_runs_outside_the_checkout(generated, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()} == {"musicbench"}
    assert next((tmp_path / "site").glob("*.dist-info/licenses/LICENSE")).read_text()
    (tmp_path / "datamodules").mkdir()  # the user's own, which must not matter
    (tmp_path / "datamodules/__init__.py").write_text("raise SystemExit('wrong datamodules')")

    env = {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "import musicbench.datamodules as d; print(d.__file__)"]
    assert str(tmp_path / "site") in subprocess.check_output(where, env=env, text=True)
    done = cli("run", "genre", "--data", generated, "--json", *as_flags(TINY), env=env)
    assert json.loads(done.stdout)[0]["items"] == 9
