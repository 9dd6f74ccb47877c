"""Manifests: catalogues in YAML or JSON, written by hand or by `opatlas export`."""
