"""The `thermal-stereo` command: one file per subcommand."""
