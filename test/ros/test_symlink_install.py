from bench import Bench, wall, wall_disparity, wall_infos
from installing import colcon_build

import pytest

pytestmark = pytest.mark.install


def test_the_node_runs_from_a_linked_build_and_follows_an_edit(tmp_path):
    environment = colcon_build(tmp_path, "--symlink-install")
    with (tmp_path / "src/thermal_stereo_depth/thermal_stereo_depth/__init__.py").open("a") as file:
        file.write("print('edited after the build', flush=True)\n")
    with Bench(tmp_path, environment=environment) as bench:
        bench.listen("disparity")
        bench.plug_in()
        bench.describe(wall_infos())
        assert wall_disparity(bench.exchange(wall(20))["disparity"]) == 20
    assert "edited after the build" in bench.log
