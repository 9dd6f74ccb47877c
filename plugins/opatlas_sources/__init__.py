"""The sources that ship with opatlas: one module or package per framework."""
