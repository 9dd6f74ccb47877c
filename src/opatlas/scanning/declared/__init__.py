"""Registries that no dialect knows: they are found by their shape, and read as declared."""
