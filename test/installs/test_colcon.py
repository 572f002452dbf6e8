import sys

from installing import CHECKOUT, NAME, check_main_job, colcon_build

import pytest

pytestmark = pytest.mark.install


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copied", "linked"])
def test_the_main_job(tmp_path, options):
    pytest.importorskip("colcon_core", reason="needs colcon, as under scripts/with-oldest")
    workspace = tmp_path / "workspace"
    environment = colcon_build(workspace, *options)
    prefix = workspace / "install" / NAME
    for path in [CHECKOUT / "launch" / "depth.launch.py", *(CHECKOUT / "config").iterdir()]:
        installed = prefix / "share" / NAME / path.relative_to(CHECKOUT)
        assert installed.read_bytes() == path.read_bytes()
        assert installed.is_symlink() == bool(options)
    program = prefix / "lib" / NAME / "thermal-stereo"
    check_main_job(program, sys.executable, workspace, tmp_path, environment)
