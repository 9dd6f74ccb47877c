"""The layout of every page, as blocks that formatters render."""
