"""What the probe saw in the dispatcher, as operators."""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from opatlas import Report
from opatlas.model import ON_HOST, RAISES, Implementation, Location, Operator, Schema, replace
from opatlas_sources.torch.build_options import with_conditions
from opatlas_sources.torch.code_locations import BuiltinPlaces, CodePlace, ProjectPlaces
from opatlas_sources.torch.dispatch import implementations, with_trait
from opatlas_sources.torch.schema import parse_schema
from opatlas_sources.torch.schema_docs import documented

# These dispatch keys are no devices, but matter to a caller. Other such keys are internal.
_NOTABLE_KEY = re.compile(r"Meta|Autograd|Autocast\w+|FuncTorchBatched")
# PyTorch prints the bytes of a letter such as é in octal, with negative digits if `char` is signed.
_HIGH_BYTES = re.compile(r"\\\\|((?:\\(?:[23][0-7]{2}|(?!000)[./0][)-0]{2}))+)")


class Overload(msgspec.Struct):
    name: str  # namespace::name.overload
    schema: str
    tags: tuple[str, ...]
    place: CodePlace | None  # None if the library only adds kernels to this operator
    kernels: dict[str, CodePlace]  # by dispatch key

    @property
    def operator(self) -> str:
        return self.name.partition(".")[0]

    @property
    def namespace(self) -> str:
        return self.name.partition("::")[0]

    @property
    def local_name(self) -> str:
        return self.name.partition("::")[2]

    @property
    def variant(self) -> str:
        return self.name.partition(".")[2]

    @property
    def places(self) -> list[CodePlace]:
        return [place for place in (self.place, *self.kernels.values()) if place]

    @property
    def keys(self) -> list[str]:
        """List the dispatch keys, except a generated Autograd one: it implies no derivative."""
        return sorted(key for key, at in self.kernels.items() if "VariableType" not in at.file)


class Doc(msgspec.Struct):
    api: str
    text: str
    is_wrapper: bool


class Dump(msgspec.Struct):
    version: str
    revision: str
    folder: str
    devices: tuple[str, ...]
    overloads: list[Overload]
    docs: dict[str, Doc]  # by operator
    aliases: dict[str, tuple[str, ...]]  # by operator
    lacks: tuple[str, ...]  # build options that are off
    vendor: str  # the device type that a backend gave to `PrivateUse1`


class Converter:
    def __init__(self, dump: Dump, places: BuiltinPlaces | ProjectPlaces, report: Report) -> None:
        self._dump = dump
        self._places = places
        self._report = report
        uses = {(seen.operator, place) for seen in dump.overloads for place in seen.places}
        # A line or function that serves several operators is no place to read about one of them.
        self._shared = {place for place, n in Counter(p for _, p in uses).items() if n > 1}

    def overloads(self) -> Iterator[Operator]:
        for overload in self._dump.overloads:
            operator = Operator(
                overload.local_name.partition(".")[0],
                overload.namespace,
                schemas=(self._schema(overload),) if overload.schema else (),
                implementations=self._kernels(overload),
                aliases=self._dump.aliases.get(overload.operator, ()),
            )
            is_builtin = isinstance(self._places, BuiltinPlaces)
            yield with_conditions(operator, self._dump.lacks) if is_builtin else operator

    def _kernels(self, overload: Overload) -> tuple[Implementation, ...]:
        def located(key: str, kernel: Implementation) -> Implementation:
            place = overload.kernels[key]
            location = self._places.locate(place, overload.local_name, is_kernel=True)
            kernel = with_trait(kernel, RAISES, place.raises)
            kernel = with_trait(kernel, ON_HOST, place.on_host)
            if kernel.device == "PrivateUse1" and self._dump.vendor not in ("", "privateuseone"):
                kernel = replace(kernel, device=self._dump.vendor.upper())
            return replace(
                kernel, overload=overload.variant, symbol=place.symbol, location=location
            )

        found = [(key, kernel) for key in overload.keys for kernel in implementations(key)]
        found = [(key, k) for key, k in found if not self._is_idle(k, overload.kernels[key])]
        found += _autograd_only(overload.keys, [kernel for _, kernel in found])
        # With no other kernel, an Autograd or BackendSelect one runs, on an unknown device.
        found = found or [
            (key, Implementation(engine=key))
            for key in overload.keys
            if key in ("Autograd", "BackendSelect")
        ]
        return tuple(located(key, kernel) for key, kernel in found)

    def _is_idle(self, kernel: Implementation, place: CodePlace) -> bool:
        """Whether it is generated for a device that the build lacks, as `NestedTensorHPU` is."""
        is_generated = "/aten/src/ATen/Register" in place.file.replace("\\", "/")
        return is_generated and kernel.device not in ("", *self._dump.devices)

    def _schema(self, overload: Overload) -> Schema:
        try:
            schema = parse_schema(_readable(overload.schema)).schemas[0]
        except ValueError as error:
            self._report.note(f"{overload.name} is shown by its schema string alone: {error}.")
            schema = Schema(overload=overload.variant, doc_syntax="rst", signature=overload.schema)
        keys = tuple(filter(_NOTABLE_KEY.fullmatch, overload.keys))
        facts = {"Other dispatch keys": keys} if keys else {}
        schema = replace(schema, tags=overload.tags, facts=facts)
        if not overload.place:
            return replace(schema, borrowed=True)
        schema = replace(schema, location=self._location(overload, overload.place))
        # The doc is that of the function that defines it, or else calls it, or else implements it.
        if overload.place.doc and overload.place not in self._shared:
            return documented(schema, overload.place.doc)
        if api := self._dump.docs.get(overload.operator):
            schema = replace(schema, facts={"Documentation of": (api.api,), **facts})
            return documented(schema, api.text, is_wrapper=api.is_wrapper)
        return documented(schema, next((f.doc for f in self._functions(overload) if f.doc), ""))

    def _location(self, overload: Overload, place: CodePlace) -> Location | None:
        if place in self._shared and place.file.endswith(".py"):
            place = next(self._functions(overload), place)
        return self._places.locate(place, overload.local_name, is_kernel=False)

    def _functions(self, overload: Overload) -> Iterator[CodePlace]:
        """The Python functions that implement this operator and no other."""
        places = (overload.kernels[key] for key in overload.keys if implementations(key))
        return (place for place in places if place.symbol and place not in self._shared)


def _autograd_only(
    keys: list[str], kernels: list[Implementation]
) -> list[tuple[str, Implementation]]:
    """An `AutogradCUDA` kernel does the work on a device that has no other."""
    served = {kernel.device for kernel in kernels if not kernel.engine or kernel.composite}
    return [
        (key, replace(kernel, engine="Autograd"))
        for key in keys
        if key.startswith("Autograd")
        for kernel in implementations(key.removeprefix("Autograd"))
        if kernel.device and not served & {kernel.device, ""}
    ]


def _readable(schema: str) -> str:
    def decode(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        escapes = ([ord(digit) - ord("0") for digit in text] for text in match[1].split("\\")[1:])
        return bytes((a * 64 + b * 8 + c) % 256 for a, b, c in escapes).decode(errors="replace")

    return _HIGH_BYTES.sub(decode, schema)
