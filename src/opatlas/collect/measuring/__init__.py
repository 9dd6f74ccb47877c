"""Measuring: calling operators to find out whether they run. This package knows no framework."""
