"""Python registries, read from source or from the live objects."""
