"""The commands that the manual shows, and the example files that they name."""

import re
import shlex
import shutil
from pathlib import Path

from recordings import write_bag
from synthetic import BASELINE, FOCAL, camera_info_fields

import cv2
import yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAUNCH = "ros2 launch thermal_stereo_depth depth.launch.py"


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """Return each shell command of a page, without its comment."""
    lines = "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines()
    return [" ".join(words) for line in lines if (words := shlex.split(line, comments=True))]


def write_examples(folder, drive, records):
    """Write the drive as a user would have it: a bag, images, and calibrations."""
    write_bag(folder / "my_bag", records)
    drive.rig.save(folder / "camchain.yaml")
    for side, name in enumerate(["left", "right"]):
        (folder / name).mkdir()
        for frame in range(drive.frames):
            cv2.imwrite(str(folder / name / f"{frame}.png"), drive.images(frame)[side])
        shutil.copy(folder / name / "0.png", folder / f"{name}.png")
        fields = camera_info_fields(tx=-side * FOCAL * BASELINE, size=drive.rig.frame_size)
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(fields))
