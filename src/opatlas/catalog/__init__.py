"""What is worked out from catalogues: merging, ranking, support and differences."""
