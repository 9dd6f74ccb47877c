"""The `declared` source: it reads the registries that its `registries` option describes."""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Annotated

from msgspec import Meta, field

from opatlas.collect import Request, Source, shown
from opatlas.model import (
    ANY_OVERLOAD,
    CONVERTER,
    CORE,
    EXTENDED,
    RAISES,
    SOURCE_TREE,
    Catalog,
    Implementation,
    Inspection,
    Location,
    Operator,
    Schema,
    Unread,
    replace,
    tier_of_path,
)
from opatlas.model.places import places
from opatlas.plumbing.errors import OpatlasError, some
from opatlas.scanning.declaration import SUBJECT, Declaration, Named, text_at, words_at
from opatlas.scanning.declared.signs import DEVICES, plain
from opatlas.scanning.declared.site_files import SiteFiles
from opatlas.scanning.declared.sites import Site
from opatlas.scanning.declared.table_sites import file_sites
from opatlas.scanning.links import Links
from opatlas.scanning.tree import ranked

Head = Annotated[str, Meta(min_length=1)]


class DeclaredRegistry(Declaration, frozen=True, kw_only=True):
    name: Head | Annotated[list[Head], Meta(min_length=1)]
    files: str | list[str] = "*"
    kernel_files: dict[str, str] = field(default_factory=dict)
    converter: bool = False
    complete: bool | list[str] = False

    @property
    def heads(self) -> list[str]:
        return [self.name] if isinstance(self.name, str) else self.name

    def covers(self, path: str) -> bool:
        patterns = [self.files] if isinstance(self.files, str) else self.files
        return any(fnmatchcase(path, p.rstrip("/") + end) for p in patterns for end in ("", "/*"))

    def has_head(self, head: str) -> bool:
        return any(f".{head}".endswith(f".{own}") for own in self.heads)


class DeclaredSource(Source):
    target = "required"
    evidence = "source"
    options = ("registries",)

    def collect(self, request: Request) -> Catalog:
        registries = request.option("registries", list[DeclaredRegistry], [])
        if not registries:
            raise OpatlasError(
                f"The source `{request.spec}` has no `registries`. `opatlas init` writes them into "
                "mkdocs.yml, and a command that is given no source reads them there."
            )
        files = SiteFiles(request.path, request.report)
        tree, inspected, parts = files.tree, [], []
        tree.lacks([path for path in tree.absent() if any(r.covers(path) for r in registries)])
        found = _sites(files, registries)
        for path, problem in files.problems.items():
            if any(registry.covers(path) for registry in registries):
                request.report.warn(problem)
                tree.miss(path, "could not be read")
        shared = list(tree.gaps)
        # Beside a real registry, a class that only has a kernel's method may be a base class.
        has_registry = any(
            not registry.converter and site.form != "method"
            for registry, sites in zip(registries, found, strict=True)
            for site in sites[:1]
        )
        for registry, sites in zip(registries, found, strict=True):
            tree.gaps = list(shared)
            own = list(_operators(request, files, registry, sites))
            is_minor = has_registry and any(site.form == "method" for site in sites)
            parts += [replace(part, tier=EXTENDED) for part in own] if is_minor else own
            if own and (seen := _inspection(registry, own, tree.unread())) not in inspected:
                inspected.append(seen)
        operators = _with_bodies(files, _joined(parts))
        paths = {place.path for operator in operators for place in places(operator)}
        links = Links(request.checkout(tree.root), paths, tree.root)
        at = links.inspection("")
        located = (replace(s, repository=at.repository, revision=at.revision) for s in inspected)
        return Catalog(tuple(map(links.linked, operators)), tuple(located))


def _sites(files: SiteFiles, registries: list[DeclaredRegistry]) -> list[list[Site]]:
    """Each registry's sites. If several fit a site, that with the longest `files` gets it."""
    found: list[list[Site]] = [[] for _ in registries]
    heads = {head for registry in registries for head in registry.heads}
    wanted = cache(lambda head: any(registry.has_head(head) for registry in registries))
    wrappers = {name: body for name, body in files.wrappers(wanted).items() if name not in heads}
    for path in files.paths:
        covering = [pair for pair in zip(registries, found, strict=True) if pair[0].covers(path)]
        covering.sort(key=lambda pair: -len(str(pair[0].files)))
        words = [head for registry, _ in covering for head in registry.heads]
        sites = list(file_sites(path, wanted))
        if covering and any(w in path or w in files.text(path) for w in (*words, *wrappers)):
            sites += files.sites(path, wanted, wrappers)
        for site in sites:
            next((own for r, own in covering if r.has_head(site.head)), []).append(site)
    return list(map(_of_one_kind, found))


def _of_one_kind(sites: list[Site]) -> list[Site]:
    """Drop namesakes: the definition of a registering method, or a variable that is compared."""
    methods = [site for site in sites if site.form == "method"]
    branches = [site for site in sites if site.form == "branch"]
    uses = [site for site in sites if site.form not in ("method", "branch")]
    if len({text_at(site.arguments, 0) for site in methods}) > 2 or not (uses or branches):
        return methods
    return max(uses, branches, key=len)


def _operators(
    request: Request, files: SiteFiles, registry: DeclaredRegistry, sites: list[Site]
) -> Iterator[Operator]:
    """A part of an operator for each name. Sites whose names are computed are reported."""
    head, computed = registry.heads[0], []
    if registry.converter and not registry.device and registry.device_argument is None:
        raise OpatlasError(
            f"In `{request.spec}`, the converter `{head}` has no `device`. "
            "Give it one, as the name of its column."
        )
    given = [word for site in sites for word in registry.name_words(site.arguments)]
    if not any(word.is_name for word in given):
        request.report.warn(
            f"In `{request.spec}`, no `{head}` gives a name. Correct its `name`, `files` or "
            "`name_argument` under `registries`, or remove it."
        )
    by_path = {plain(path): path for path in files.paths} if registry.kernel_files else {}
    # Where most names spell out their overload, a bare one is not meant for all overloads.
    is_exact = sum("." in word.text for word in given) > len(given) / 2
    for site in sites:
        words = registry.name_words(site.arguments)
        aliases = words_at(site.arguments, registry.alias_argument)
        if registry.converter:  # it converts each alias as an operator of its own
            words, aliases = words + aliases, ()
        if not (words and all(word.is_name for word in words)):
            computed.append(f"{shown(files.tree.root / site.path)}:{site.line}")
            devices = (registry.device,) if registry.device else ()
            files.tree.miss(site.path, f"gives `{site.head}` a computed name", (), devices)
        for word in (word for word in words if word.is_name):
            named = registry.named(word)
            if is_exact and "." not in word.text:
                named = named._replace(overload="")
            kernels = list(_kernels(registry, site, named))
            for device, pattern in registry.kernel_files.items():
                if path := by_path.get(plain(pattern.replace("{name}", named.name))):
                    place = Location(path)
                    kernels.append(Implementation(device, condition=site.condition, location=place))
            part = Operator(
                named.name,
                named.domain,
                tier_of_path(site.path),
                (_schema(registry, site, named),),
                tuple(kernels),
                aliases=tuple(word.text for word in aliases if word.is_name),
            )
            is_foreign = registry.converter and named.domain != registry.domain
            yield replace(part, tier=EXTENDED) if is_foreign else ranked(part, site.path)
    if computed:
        request.report.note(
            f"`{head}` was not read where its name is computed, so an operator that it does not "
            f"list is unknown: {some(computed)}."
        )


def _kernels(registry: DeclaredRegistry, site: Site, named: Named) -> Iterator[Implementation]:
    traits = [RAISES] if site.raises else []
    if registry.converter and named.overload is None:
        traits.append(ANY_OVERLOAD)
    for kernel in registry.kernels(site.arguments, Location(site.path, site.line)):
        if kernel.device != registry.device:  # `OPENCL` in an argument is a folder's `OpenCL`
            kernel = replace(kernel, device=DEVICES.get(kernel.device.lower(), kernel.device))
        if site.form == "method":
            symbol = f"{text_at(site.arguments, 0)}::{site.head}"
            kernel = replace(kernel, symbol=symbol, body=kernel.location)
        elif SUBJECT in site.arguments:
            kernel = replace(kernel, body=kernel.location)
        if kernel.device:
            overload = named.overload or ""
            yield replace(kernel, overload=overload, condition=site.condition, traits=tuple(traits))


def _schema(registry: DeclaredRegistry, site: Site, named: Named) -> Schema:
    overload = named.overload or ""
    if registry.converter:  # its function has neither the operator's interface nor its doc
        return Schema(overload=overload, borrowed=True)
    schema = site.schema()
    doc = text_at(site.arguments, registry.doc_argument) or schema.doc
    return replace(schema, overload=overload, doc=doc, location=Location(site.path, site.line))


def _joined(parts: list[Operator]) -> list[Operator]:
    """One operator for each name. The overload with the most kernels comes first."""
    groups: dict[tuple[str, str], list[Operator]] = {}
    for part in parts:
        groups.setdefault(part.key, []).append(part)
    operators = []
    for group in groups.values():
        schemas: dict[str, Schema] = {}
        for schema in sorted((part.schemas[0] for part in group), key=lambda s: not s.doc):
            schemas.setdefault(schema.overload, schema)
        kernels = {(k.identity, k.symbol): k for part in group for k in part.implementations}
        served = Counter(kernel.overload for kernel in kernels.values())
        operators.append(
            replace(
                next((part for part in group if part.tier == CORE), group[0]),
                schemas=tuple(sorted(schemas.values(), key=lambda s: -served[s.overload])),
                implementations=tuple(kernels.values()),
                aliases=tuple(dict.fromkeys(name for part in group for name in part.aliases)),
            )
        )
    return operators


def _with_bodies(files: SiteFiles, operators: list[Operator]) -> list[Operator]:
    """Link kernels to their C++ functions."""

    def use(kernel: Implementation) -> tuple[str, str]:
        return kernel.symbol, kernel.location.path if kernel.location else ""

    kernels = (kernel for operator in operators for kernel in operator.implementations)
    uses = {use(k) for k in kernels if k.symbol and not (k.body or use(k)[1].endswith(".py"))}
    bodies = files.definitions(uses)
    linked = []
    for operator in operators:
        own = (replace(k, body=k.body or bodies.get(use(k))) for k in operator.implementations)
        apart = (replace(k, body=None) if k.body == k.location else k for k in own)
        linked.append(replace(operator, implementations=tuple(apart)))
    return linked


def _inspection(
    registry: DeclaredRegistry, parts: list[Operator], unread: tuple[Unread, ...]
) -> Inspection:
    found = {kernel.device for part in parts for kernel in part.implementations}
    listed = found if registry.complete is True else registry.complete or ()
    domains = tuple(sorted({part.domain for part in parts}))
    # A project's own list says nothing of the operators that other sources add to its domain.
    only = {name for part in parts for name in part.overloads if listed and not registry.converter}
    return Inspection(
        CONVERTER if registry.converter else "declared",
        build=SOURCE_TREE,
        devices=tuple(sorted(listed)),
        domains=domains,
        only=tuple(sorted(only)),
        unread=unread,
    )
