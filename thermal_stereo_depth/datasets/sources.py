"""Telling which dataset a folder holds."""

from pathlib import Path

from thermal_stereo_depth.datasets.cats import Setting, find_scenes, open_cats
from thermal_stereo_depth.datasets.cats_raw import open_raw_cats
from thermal_stereo_depth.datasets.folder import is_folder_layout, open_folder
from thermal_stereo_depth.datasets.ms2 import is_ms2, open_ms2
from thermal_stereo_depth.datasets.samples import Dataset
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.formats.nominal_rig import NominalRig


def open_dataset(
    root: Path,
    *,
    setting: Setting = "outdoor",
    seed: int = 0,
    nominal_rig: Path | None = None,
    shift: tuple[float, float] | None = None,
) -> Dataset:
    """Open the folder layout, MS2 or CATS; with a nominal rig, CATS by the paper's route."""
    if shift is not None and nominal_rig is None:
        raise ThermalStereoError("a shift belongs to the paper's route: give --rig as well")
    if not root.is_dir():
        raise ThermalStereoError(f"{root}: no such folder")
    if nominal_rig is None and is_folder_layout(root):
        return open_folder(root)
    if nominal_rig is None and is_ms2(root):
        return open_ms2(root)
    scenes = find_scenes(root, setting)
    if not scenes:
        raise ThermalStereoError(
            f"{root} holds no {'' if setting == 'all' else setting + ' '}CATS scenes"
            + ("" if nominal_rig else ", nor left/ and right/, nor MS2's sync_data/")
            + ": give the top folder of a dataset"
        )
    if nominal_rig is None:
        return open_cats(scenes, seed)
    return open_raw_cats(scenes, NominalRig.load(nominal_rig), shift, seed)
