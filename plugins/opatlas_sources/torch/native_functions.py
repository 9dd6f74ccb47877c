"""The `native-functions` source."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from opatlas import OpatlasError, Report
from opatlas.collect import (
    MEGABYTE,
    Repository,
    Request,
    Source,
    convert,
    read_text,
    shown,
    stamp,
    suggest,
)
from opatlas.model import (
    INTERNAL,
    RAISES,
    TIERS,
    Catalog,
    Implementation,
    Inspection,
    Location,
    Operator,
    replace,
)
from opatlas.plumbing.documents.yaml import KeyPath, read_yaml
from opatlas_sources.torch import syntax
from opatlas_sources.torch.autogen import derived_schema
from opatlas_sources.torch.build_options import with_conditions
from opatlas_sources.torch.dispatch import (
    EXPLICIT,
    IMPLICIT,
    NON_FUNCTIONAL,
    implementations,
    with_trait,
)
from opatlas_sources.torch.operators import builtin_tier, custom_tier, join_overloads
from opatlas_sources.torch.release import REPOSITORY, release_of, upstream
from opatlas_sources.torch.schema import parse_schema

UPSTREAM_PATH = "aten/src/ATen/native/native_functions.yaml"
KEY_LIMIT = 100
AUTOGEN_LIMIT = 4
# Other backends register some or all of their kernels outside this file, and so does MPS.
_IN_TREE_DEVICES = ("CPU", "CUDA")
# PyTorch's names for the functions that stand in where there is no kernel, and only raise.
_STUB = re.compile(r"_only_sparse|_other_backends_stub$|_overrideable(_backward)?$")
_NO_DEVICE = re.compile(r"\w*Meta|ZeroTensor|Autograd\w*")
_INHERITED_TAGS = ("nondeterministic_seeded", "view_copy")


class YamlEntry(Struct):
    """The keys that bear on an operator's interface and kernels."""

    func: str
    dispatch: dict[str, str] | None = None
    structured: bool | str = False
    structured_delegate: str = ""
    manual_kernel_registration: bool | str = False
    ufunc_inner_loop: dict[str, str] | str = ""
    kernels: object = None  # ExecuTorch's table, which names no device
    autogen: str = ""
    tags: tuple[str, ...] | str = ()


class NativeFunctionsSource(Source):
    target = "required"
    evidence = "source"

    def targets_in(self, folder: Path) -> list[str]:
        return [UPSTREAM_PATH] if (folder / UPSTREAM_PATH).is_file() else []

    def collect(self, request: Request) -> Catalog:
        path = request.path
        version, repository, inside = _origin(path, request)
        slot, key = ("native-functions", path), (stamp(path), repository, inside)
        if not (operators := request.cache.get(slot, key, tuple[Operator, ...])):
            warned = len(request.report.warnings)
            parts = _Reader(path, repository, inside, request.report).overloads()
            operators = join_overloads(map(with_conditions, parts), _tier)
            if len(request.report.warnings) == warned:  # a cached run would omit the warnings
                request.cache.put(slot, key, operators)
        named = {kernel.device for operator in operators for kernel in operator.implementations}
        inspection = Inspection(
            "torch",
            version,
            "native_functions.yaml",
            tuple(device for device in _IN_TREE_DEVICES if device in named),
            repository=repository.url,
            revision=repository.revision,
        )
        return Catalog(operators, (inspection,), (*TIERS, INTERNAL))


def _tier(namespace: str, name: str) -> str:
    return (builtin_tier if namespace == "aten" else custom_tier)(namespace, name)


def _origin(path: Path, request: Request) -> tuple[str, Repository, str]:
    """The PyTorch release that the file belongs to, where its links go, and its path there."""
    if wheel := re.fullmatch(r"(.*)/torchgen/packaged/ATen/native/[^/]+", path.as_posix()):
        text = _text_if_present(Path(wheel[1], "torch", "version.py"))
        values = dict(re.findall(r"^(\w+) = ['\"](.*)['\"]", text, re.MULTILINE))
        version, commit = values.get("__version__", ""), values.get("git_version", "")
        return release_of(version), upstream(request, version, commit), UPSTREAM_PATH
    checkout = request.checkout(path.parent)
    inside = checkout.path(path) or path.name
    repository = checkout.repository([inside])
    if tree := re.fullmatch(f"(.*)/{UPSTREAM_PATH}", path.as_posix()):
        version = release_of(_text_if_present(Path(tree[1], "version.txt")))
    else:
        version = ""
    is_copy = repository.url == REPOSITORY or (tree and not checkout.in_git)
    return version, repository, UPSTREAM_PATH if is_copy else inside


def _text_if_present(path: Path) -> str:
    return read_text(path, MEGABYTE) if path.is_file() else ""


def _is_set(flag: bool | str) -> bool:
    return str(flag).lower() in ("true", "yes", "on")


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


class _Reader:
    def __init__(self, path: Path, repository: Repository, inside: str, report: Report) -> None:
        self._shown = shown(path)
        self._document = read_yaml(path)
        self._repository = repository
        self._inside = inside
        self._report = report
        self._entries: list[YamlEntry] = []
        self._positions: dict[tuple[str, str], int] = {}  # by namespace and `name.overload`

    def overloads(self) -> Iterator[Operator]:
        items = self._document.data
        if not isinstance(items, list):
            raise OpatlasError(
                f"{self._shown}:1: expected a list of entries that start with `- func:`. "
                "Check that this is a native_functions.yaml."
            )
        self._entries = [self._entry(item, position) for position, item in enumerate(items)]
        declared = [self._declared(position) for position in range(len(items))]
        for position, operator in enumerate(declared):
            kernels = tuple(self._kernels(position, operator))
            yield replace(operator, implementations=kernels)
            # The build ignores `autogen` on an implicit composite that is not a core operator.
            if "core" in operator.schemas[0].tags or all(k.engine != IMPLICIT for k in kernels):
                yield from self._derived(position, operator)

    def _where(self, *keys: str | int) -> str:
        return f"{self._shown}:{self._document.line(keys)}"

    def _entry(self, item: object, position: int) -> YamlEntry:
        entry = convert(item, YamlEntry, self._where(position))
        keys = sum(text.count(",") + 1 for text in entry.dispatch or ())
        if keys > KEY_LIMIT or entry.autogen.count(",") >= AUTOGEN_LIMIT:
            raise OpatlasError(
                f"{self._where(position)}: an entry has a limit of {KEY_LIMIT} dispatch keys and "
                f"{AUTOGEN_LIMIT} `autogen` names. Remove those that PyTorch does not use."
            )
        for key in item if isinstance(item, dict) else ():
            # PyTorch adds keys now and then; only a typo in a key that we read changes the result.
            if _is_typo(key):
                self._report.warn(
                    f"{self._where(position, key)}: the key `{key}` is not known."
                    f"{suggest(key, YamlEntry.__struct_fields__)}"
                )
        return entry

    def _declared(self, position: int) -> Operator:
        entry = self._entries[position]
        tags = (entry.tags,) if isinstance(entry.tags, str) else entry.tags
        return self._operator(entry.func, "aten", tags, (position, "func"))

    def _operator(
        self, text: str, namespace: str, tags: tuple[str, ...], keys: KeyPath
    ) -> Operator:
        try:
            operator = parse_schema(text, namespace)
        except ValueError as error:
            raise OpatlasError(
                f"{self._where(*keys)}: not a valid schema: {error}. "
                "Write it as `name.overload(Type argument, ...) -> Type`."
            ) from None
        schema = operator.schemas[0]
        name = f"{operator.name}.{schema.overload}".removesuffix(".")
        if (operator.domain, name) in self._positions:
            first = self._document.line((self._positions[operator.domain, name],))
            raise OpatlasError(
                f"{self._where(*keys)}: {name} is already declared on line {first}. "
                "Remove one of the two, or give it another overload name."
            )
        self._positions[operator.domain, name] = int(keys[0])
        schema = replace(schema, location=self._location(*keys), tags=tuple(sorted(set(tags))))
        return replace(operator, schemas=(schema,))

    def _location(self, *keys: str | int) -> Location:
        return self._repository.location(self._inside, self._document.line(keys))

    def _kernels(self, position: int, operator: Operator) -> Iterator[Implementation]:
        entry, overload = self._entries[position], operator.schemas[0].overload
        table = self._table(position)
        for key, (_, location) in table.items():
            if not (implementations(key) or _NO_DEVICE.fullmatch(key)):
                self._report.warn(
                    f"{self._shown}:{location.line}: the dispatch key `{key}` is not known, so "
                    "its kernel is left out. Check its spelling."
                )
        if entry.structured_delegate:
            table = self._delegated(position, operator.domain) | table
        elif entry.dispatch is None and not (
            entry.kernels or _is_set(entry.structured) or _is_set(entry.manual_kernel_registration)
        ):
            table = {IMPLICIT: ("", self._location(position, "func"))}
        for key, (symbol, location) in table.items():
            for kernel in implementations(key, overload, symbol, location):
                yield with_trait(kernel, RAISES, bool(_STUB.search(symbol)))

    def _table(self, position: int) -> dict[str, tuple[str, Location]]:
        """An entry's own kernels, by dispatch key."""
        entry, table = self._entries[position], {}
        if entry.ufunc_inner_loop:
            generated = ("", self._location(position, "ufunc_inner_loop"))
            table = {"CPU": generated, "CUDA": generated}
        for keys, symbol in (entry.dispatch or {}).items():
            kernel = (symbol, self._location(position, "dispatch", keys))
            table |= dict.fromkeys(_words(keys), kernel)
        return table

    def _delegated(self, position: int, namespace: str) -> dict[str, tuple[str, Location]]:
        """Take the dense kernels of the `structured_delegate`, and a composite that calls it."""
        name = self._entries[position].structured_delegate
        if (delegate := self._positions.get((namespace, name))) is None:
            raise OpatlasError(
                f"{self._where(position, 'structured_delegate')}: the delegate {name} is not "
                "declared. Add its entry, or correct the name."
            )
        dense = {
            key: kernel
            for key, kernel in self._table(delegate).items()
            if any(not found.engine for found in implementations(key))
        }
        return dense | {NON_FUNCTIONAL: ("", self._location(position, "structured_delegate"))}

    def _derived(self, position: int, base: Operator) -> Iterator[Operator]:
        entry = self._entries[position]
        tags = ("generated", *(tag for tag in base.schemas[0].tags if tag in _INHERITED_TAGS))
        for name in _words(entry.autogen):
            if (base.domain, name) in self._positions:
                continue  # a function and its in-place variant may both ask for one overload
            text = derived_schema(syntax.parse(entry.func), name)
            operator = self._operator(text, base.domain, tags, (position, "autogen"))
            schema = operator.schemas[0]
            kernels = implementations(EXPLICIT, schema.overload, location=schema.location)
            yield replace(operator, implementations=kernels)


@lru_cache(maxsize=256)
def _is_typo(key: str) -> bool:
    known = YamlEntry.__struct_fields__
    return key not in known and bool(get_close_matches(key[:100].lower(), known, cutoff=0.85))
