"""The `torch` source."""

import re
from collections import Counter
from pathlib import Path

import msgspec

from opatlas.collect import Repository, Request, Source
from opatlas.model import INTERNAL, TIERS, Catalog, Inspection, Operator, Schema, replace
from opatlas_sources.torch.describe import documented
from opatlas_sources.torch.dispatch import implementations
from opatlas_sources.torch.operators import REPOSITORY, builtin_tier, custom_tier, join_overloads
from opatlas_sources.torch.places import BuiltinPlaces, Place, ProjectPlaces
from opatlas_sources.torch.schema import parse_schema

_FILE_SUFFIXES = (".py", ".so", ".dylib", ".dll", ".pyd")
# Of the keys that are no device, these tell a caller something. The rest are plumbing.
_NOTABLE_KEY = re.compile(r"Meta|Autograd|Autocast\w+|FuncTorchBatched")


class Overload(msgspec.Struct):
    name: str  # namespace::name.overload
    schema: str
    tags: tuple[str, ...]
    place: Place | None  # none where the target only adds kernels
    kernels: dict[str, Place]  # by dispatch key

    @property
    def operator(self) -> str:
        return self.name.partition(".")[0]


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


class TorchSource(Source):
    target = "optional"

    def collect(self, request: Request) -> Catalog:
        arguments = _probe_arguments(request)
        script = Path(__file__).with_name("probe.py")
        answer = request.probe(script, *arguments, package="it" if arguments else "torch")
        dump = msgspec.convert(answer, Dump)
        repository = request.repository(REPOSITORY, dump.revision)
        builtin = BuiltinPlaces(dump.folder, repository)
        package = arguments[0].partition(".")[0] if arguments else "torch"
        if package == "torch":
            slot, key = ("torch", str(request.spec)), (dump, repository)
            if not (catalog := request.cache.get(slot, key, Catalog)):
                catalog = _catalog(dump, builtin, repository, request)
                request.cache.put(slot, key, catalog)
            return catalog
        dump.overloads = [own for seen in dump.overloads if (own := _own_part(seen, builtin))]
        seen = [place for o in dump.overloads for place in (o.place, *o.kernels.values()) if place]
        places = ProjectPlaces(request, package, seen)
        return _catalog(dump, places, places.repository, request)


def _probe_arguments(request: Request) -> tuple[str, ...]:
    if not (target := request.spec.target):
        return ()
    if all(map(str.isidentifier, target.split("."))) and not target.endswith(_FILE_SUFFIXES):
        return target, str(request.base)
    path = request.path
    if path.suffix != ".py" and not path.is_dir():
        return (str(path),)
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    return module, str(root)


def _own_part(overload: Overload, builtin: BuiltinPlaces) -> Overload | None:
    """Without what PyTorch's own modules registered when the target imported them."""
    place = None if overload.place and builtin.holds(overload.place) else overload.place
    kernels = {key: where for key, where in overload.kernels.items() if not builtin.holds(where)}
    if place or any(map(implementations, kernels)):
        return replace(overload, place=place, kernels=kernels)
    return None


def _catalog(
    dump: Dump, places: BuiltinPlaces | ProjectPlaces, repository: Repository, request: Request
) -> Catalog:
    is_builtin = isinstance(places, BuiltinPlaces)
    # A function that serves several operators documents none of them.
    uses = {
        (o.operator, p.doc) for o in dump.overloads for p in (o.place, *o.kernels.values()) if p
    }
    shared = {doc for doc, count in Counter(doc for _, doc in uses).items() if count > 1}
    parts = []
    for overload in dump.overloads:
        namespace, _, name = overload.name.partition("::")
        bare, _, variant = name.partition(".")
        kernels = tuple(
            kernel
            for key, place in overload.kernels.items()
            if implementations(key)
            for kernel in implementations(
                key, variant, place.symbol, places.locate(place, name, True)
            )
        )
        schemas: tuple[Schema, ...] = ()
        if overload.schema:
            schema = replace(
                _parsed(overload, request),
                location=overload.place and places.locate(overload.place, name, False),
                tags=overload.tags,
                facts=_facts(overload),
                borrowed=overload.place is None,
            )
            schemas = (_with_doc(schema, overload, dump.docs.get(overload.operator), shared),)
        parts.append(Operator(bare, namespace, schemas=schemas, implementations=kernels))
    # Where the target only adds kernels to another's operators, it shows no device in full.
    defined = {o.name.partition("::")[0] for o in dump.overloads if o.place}
    defined -= {o.name.partition("::")[0] for o in dump.overloads if o.schema and not o.place}
    version, _, build = dump.version.partition("+")
    inspection = Inspection(
        "torch",
        version,
        build,
        dump.devices if defined else (),
        tuple(sorted(defined)),
        repository.url,
        repository.revision,
    )
    operators = join_overloads(parts, builtin_tier if is_builtin else custom_tier)
    return Catalog(operators, (inspection,), (*TIERS, INTERNAL))


def _parsed(overload: Overload, request: Request) -> Schema:
    try:
        return parse_schema(overload.schema).schemas[0]
    except ValueError as error:
        request.report.note(f"{overload.name} is shown by its schema string alone: {error}.")
        return Schema(overload=overload.name.partition(".")[2], signature=overload.schema)


def _facts(overload: Overload) -> dict[str, tuple[str, ...]]:
    # PyTorch generates an Autograd kernel even for an operator that has no derivative.
    keys = sorted(
        key
        for key, place in overload.kernels.items()
        if _NOTABLE_KEY.fullmatch(key) and "VariableType" not in place.file
    )
    return {"Other dispatch keys": tuple(keys)} if keys else {}


def _with_doc(schema: Schema, overload: Overload, api: Doc | None, shared: set[str]) -> Schema:
    """The docstring of the function that defines it, else of one that calls it, or a kernel's."""
    if not overload.place:
        return schema
    if overload.place.doc and overload.place.doc not in shared:
        return documented(schema, overload.place.doc)
    if api:
        schema = replace(schema, facts={"Documentation of": (api.api,), **schema.facts})
        return documented(schema, api.text, is_wrapper=api.is_wrapper)
    docs = (place.doc for key, place in sorted(overload.kernels.items()) if implementations(key))
    return documented(schema, next((doc for doc in docs if doc and doc not in shared), ""))
