import os
import shutil
import sys
import venv

from installing import CHECKOUT, NAME, call, check_main_job, copy_sources

import pytest

pytestmark = pytest.mark.install
WITHOUT_CHECKOUT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    """What `pip install` is given, by route."""
    folder = tmp_path_factory.mktemp("routes")
    sources = copy_sources(folder / "sources")
    author = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Sources"]):
        call("git", *author, *words, cwd=sources)
    call("git", "clone", "--bare", sources, folder / "repository.git")
    call(sys.executable, "-m", "build", "--wheel", "--sdist", "--outdir", folder, sources)
    shutil.rmtree(sources)
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{(folder / 'repository.git').as_uri()}"}


@pytest.fixture(scope="module")
def home(routes, tmp_path_factory):
    """An environment with what the wheel declares and no more. All routes share it."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, with_pip=True)
    pinned = CHECKOUT / "requirements" / "pinned.txt"
    pip(folder, "install", "--no-compile", "--constraint", pinned, routes["wheel"])
    yield folder
    shutil.rmtree(folder)  # pytest would keep these gigabytes.


def pip(home, *words):
    call(home / "bin" / "pip", "--quiet", *words, env=WITHOUT_CHECKOUT)


@pytest.mark.parametrize("route", ["wheel", "sdist", "git"])
def test_the_main_job(routes, home, tmp_path, route):
    pip(home, "uninstall", "--yes", NAME)
    assert not (home / "bin" / "thermal-stereo").exists()
    pip(home, "install", "--no-deps", routes[route])
    programs = home / "bin" / "thermal-stereo", home / "bin" / "python"
    check_main_job(*programs, home, tmp_path, WITHOUT_CHECKOUT)
