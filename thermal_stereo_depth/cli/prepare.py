"""`thermal-stereo prepare`."""

from thermal_stereo_depth.cli import options


def prepare(
    source: options.Source,
    output: options.OutputFolder,
    rig: options.NominalRig = None,
    shift: options.Shift = None,
    scenes: options.Scenes = "outdoor",
) -> None:
    """Write a dataset in the folder layout, with overlays by which to judge its labels."""
    from thermal_stereo_depth.datasets.prepared import write_prepared
    from thermal_stereo_depth.datasets.sources import open_dataset
    from thermal_stereo_depth.files import refuse_to_overwrite

    refuse_to_overwrite(output)
    dataset = write_prepared(
        open_dataset(source, setting=scenes, nominal_rig=rig, shift=shift), output
    )
    options.print_notes(dataset.notes)
    print(f"Wrote {len(dataset.train) + len(dataset.test)} pairs to {output}. See its overlay/.")
