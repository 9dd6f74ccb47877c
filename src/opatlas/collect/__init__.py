"""What a source is given, and how it is run."""

from opatlas.collect.links import Checkout, Repository
from opatlas.collect.source import Request, Source

__all__ = ["Checkout", "Repository", "Request", "Source"]
