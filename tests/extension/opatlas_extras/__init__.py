"""An example package that extends opatlas through its public names."""
