"""`python -m thermal_stereo_depth`, which is also what torchrun starts."""

from thermal_stereo_depth.cli.main import main

if __name__ == "__main__":
    main()
