"""What a source is given, and the means to read its files and to word its errors."""

from opatlas.collect.links import Checkout, Repository
from opatlas.collect.measuring.attempts import Attempt
from opatlas.collect.measuring.backend import BuiltInBackend
from opatlas.collect.measuring.backend_measurement import BackendMeasurement, BackendSource
from opatlas.collect.measuring.measurement import Measurement
from opatlas.collect.measuring.source import MeasurableSource
from opatlas.collect.measuring.verify_cpu_kernels import with_claims_tried
from opatlas.collect.request import Request, Source
from opatlas.plumbing.cache import stamp
from opatlas.plumbing.errors import command_line, suggest
from opatlas.plumbing.files import MEGABYTE, read_bytes, read_text, shown
from opatlas.plumbing.validation import convert

__all__ = [
    "MEGABYTE",
    "Attempt",
    "BackendMeasurement",
    "BackendSource",
    "BuiltInBackend",
    "Checkout",
    "MeasurableSource",
    "Measurement",
    "Repository",
    "Request",
    "Source",
    "command_line",
    "convert",
    "read_bytes",
    "read_text",
    "shown",
    "stamp",
    "suggest",
    "with_claims_tried",
]
