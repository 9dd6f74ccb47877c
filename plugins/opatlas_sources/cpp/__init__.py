"""Operators from a tree of C++ and CUDA source."""

from opatlas_sources.cpp.source import CppSource

__all__ = ["CppSource"]
