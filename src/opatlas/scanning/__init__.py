"""Source-tree scanning that knows no framework."""
