"""The source protocol."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from opatlas.collect.hosting import web_url
from opatlas.collect.links import Checkout, Repository
from opatlas.collect.spec import SourceSpec
from opatlas.model import Catalog, Evidence, replace
from opatlas.model.builds import with_builds
from opatlas.model.evidence import with_evidence
from opatlas.model.private import without_private_names
from opatlas.plumbing.cache import Cache
from opatlas.plumbing.errors import OpatlasError, Report, suggest
from opatlas.plumbing.extensions import own_file, start_extension
from opatlas.plumbing.files import shown, text_as_name
from opatlas.plumbing.validation import convert

T = TypeVar("T")


class Request:
    """One source entry, with what a source needs to answer it."""

    def __init__(
        self,
        spec: SourceSpec,
        base: Path,
        report: Report | None = None,
        cache_folder: Path | None = None,
        site_repository: Callable[[], str] = str,
    ) -> None:
        self.spec = spec
        self.base = base  # relative paths start here
        self.report = report or Report()
        self.watched: set[Path] = set()  # `mkdocs serve` rebuilds when one of these changes
        self._cache_folder = cache_folder
        self._site_repository = site_repository

    @cached_property
    def source(self) -> "Source":
        if module := self.spec.kind.rpartition(":")[0]:
            self.watched.add(own_file(module, self.base))
        source: Source = start_extension("source", self.spec.kind, self.base, Source)
        return source

    @cached_property
    def cache(self) -> Cache:
        """A cache whose entries expire when the code of the source's package changes."""
        package = sys.modules[type(self.source).__module__.partition(".")[0]]
        return Cache(
            self._cache_folder, getattr(package, "__path__", None) or [str(package.__file__)]
        )

    @property
    def path(self) -> Path:
        """The target as a file or folder, which exists and is watched."""
        target = os.path.expanduser(text_as_name(self.spec.target))
        path = Path(os.path.abspath(self.base / target))
        self.watched.add(path)
        if not os.path.exists(path):
            raise OpatlasError(
                f"{shown(path)} does not exist. Correct the target of the source `{self.spec}`."
            )
        return path

    def option(self, name: str, kind: type[T], default: T) -> T:
        if name not in self.spec.options:
            return default
        return convert(self.spec.options[name], kind, f"Option `{name}` of `{self.spec}`")

    def repository(self, url: str, revision: str) -> Repository:
        """A framework's own repository, unless the user named a fork or another revision."""
        return Repository(web_url(self.spec.repository) or url, self.spec.revision or revision)

    def checkout(self, folder: Path) -> Checkout:
        """The user's working tree around a folder."""
        url, revision = self.spec.repository, self.spec.revision
        base, public, warn = self.base, self._site_repository(), self._warn_once
        found = Checkout(folder, url=url, revision=revision, base=base, public=public, warn=warn)
        # Watch the `.gitignore` files above the folder, since they decide which files are read.
        around = (above for above in folder.resolve().parents if above.is_relative_to(found.root))
        self.watched.update(above / ".gitignore" for above in around)
        return found

    def _warn_once(self, message: str) -> None:
        if message not in self.report.warnings:
            self.report.warn(message)

    def probe(self, script: Path, *arguments: str, package: str) -> Any:
        """Run `probe(*arguments)` of a script in a child process, and return its JSON-like result.

        `package` is what to install where the script's import fails.
        """
        from opatlas.collect.probe import run_probe  # reading a snapshot need not import it

        return run_probe(script, arguments, package, self.spec, self.base, self.cache, self.watched)


class Source(ABC):
    """Reads one kind of registry. Register subclasses as entry points in `opatlas.sources`."""

    target: ClassVar[Literal["none", "optional", "required"]] = "none"
    options: ClassVar[tuple[str, ...]] = ()  # beyond `python`, `repository` and `revision`
    evidence: ClassVar[Evidence] = "registered"  # for the facts that state none of their own
    may_be_empty: ClassVar[bool] = False  # true if only `complete` may add its facts
    package: ClassVar[str] = ""  # `opatlas init` offers the source where this is installed
    distribution: ClassVar[str] = ""  # the name of `package` in the package index, if it differs
    # For a domain, names that only its operators have. By them, `init` recognizes a converter.
    typical_names: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def collect(self, request: Request) -> Catalog:
        """Report what is registered. An operator may come more than once; the parts are merged."""

    def targets_in(self, folder: Path) -> Iterable[str]:
        """Relative targets for `opatlas init` to try. Reading them must run none of their code."""
        return ()

    def installs(self, release: str) -> list[list[str]]:
        """The arguments of each `uv pip install` for `--release`. The first also gets the release.

        `{environment}` is replaced by the folder of the release's environment.
        """
        return [[]]

    def complete(self, request: Request, catalog: Catalog) -> Catalog:
        """Add to the merged facts of all sources. It runs after `collect`, on the same object."""
        return catalog


def run_source(request: Request) -> Catalog:
    check_entry(request.spec, request.source)
    try:
        catalog = request.source.collect(request)
    except MemoryError:  # one emoji makes Python keep a whole text at four bytes a character
        raise OpatlasError(
            f"The source `{request.spec}` needs more memory than there is. "
            "Split it, or shorten its docs."
        ) from None
    if not (catalog.operators or request.source.may_be_empty):
        raise no_operators(request)
    domains = tuple(sorted({operator.domain for operator in catalog.operators}))
    inspected = (replace(seen, domains=seen.domains or domains) for seen in catalog.inspected)
    catalog = replace(catalog, inspected=tuple(inspected))
    return with_builds(with_evidence(catalog, lambda seen: request.source.evidence))


def completed(catalog: Catalog, requests: Iterable[Request]) -> Catalog:
    """The merged facts of sources that have run, with what each adds to those of the others."""
    for request in requests:
        catalog = request.source.complete(request, catalog)
    return without_private_names(catalog)


def no_operators(request: Request) -> OpatlasError:
    return OpatlasError(
        f"The source `{request.spec}` found no operators. Check its kind and its target."
    )


def check_entry(spec: SourceSpec, source: Source) -> None:
    known = sorted({*SourceSpec.__struct_fields__, *source.options} - {"options"})
    for option in spec.options:
        if option not in source.options:
            raise OpatlasError(
                f"The source `{spec}` has no option `{option}`.{suggest(str(option), known)} "
                f"It takes {', '.join(known)}."
            )
    if source.target == "required" and not spec.target:
        raise OpatlasError(f"The source `{spec}` needs a target. Write `{spec.kind}:TARGET`.")
    if source.target == "none" and spec.target:
        raise OpatlasError(f"The source `{spec}` takes no target. Write `{spec.kind}` alone.")
    if spec.repository and not web_url(spec.repository):
        raise OpatlasError(
            f"The `repository` of the source `{spec}` is not a web address. "
            "Write it as https://HOST/OWNER/NAME."
        )
