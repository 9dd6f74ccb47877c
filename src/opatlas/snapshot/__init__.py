"""The `.opatlas` file format."""
