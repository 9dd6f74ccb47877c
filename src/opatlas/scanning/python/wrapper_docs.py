"""Giving operators the names and the docs of their Python wrappers."""

from typing import TypeVar

from opatlas.model import Attribute, Catalog, Operator, Parameter, Schema, replace
from opatlas.prose import is_documented, parse_docstring
from opatlas.scanning.python.dialect import Dialect
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.wrappers import Wrapper, Wrappers, stem

LENDER = "Documentation from"
_Item = TypeVar("_Item", Parameter, Attribute)


def with_wrapper_docs(
    catalog: Catalog, program: Library, dialects: list[Dialect], defined: set[str]
) -> tuple[Catalog, bool]:
    """The catalogue with its wrappers' names and docs, and whether the tree calls any operator.

    `defined` are the domains in which the tree itself registers operators with a framework.
    """
    reserved = {domain for dialect in dialects for domain in dialect.foreign_domains}
    registries = {name for dialect in dialects for name in dialect.frameworks}
    scanned = [seen for seen in catalog.inspected if seen.evidence == "source"]
    bound = {d for s in scanned if s.framework not in ("python", *registries) for d in s.domains}
    called = {d for s in catalog.inspected if s.framework in registries for d in s.domains}
    domains = (bound | called | defined) - reserved
    own = [op for op in catalog.operators if op.schemas and op.domain in domains]
    if not own:
        return catalog, False
    wrappers = Wrappers(program, dialects, own, {op.key for op in own if op.domain in bound})
    operators = (
        _wrapped(operator, list(wrappers.of(operator.key)), program)
        if operator.key in wrappers.calls
        else operator
        for operator in catalog.operators
    )
    return replace(catalog, operators=tuple(operators)), bool(wrappers.calls)


def _wrapped(operator: Operator, wrappers: list[Wrapper], program: Library) -> Operator:
    def rank(each: Wrapper) -> tuple[bool, bool, bool, int, str]:
        is_applied = each.name.endswith(program.applied_name(""))
        return _is_private(each), is_applied, each.value.is_class, each.distance, each.name

    ranked = sorted(wrappers, key=rank)
    chosen = [wrapper for wrapper in ranked if wrapper.is_namesake]
    if not any(w.doc or (w.value.function and not _is_private(w)) for w in chosen):
        chosen += _sole(ranked)
    aliases = [wrapper.name for wrapper in chosen if not _is_private(wrapper)]
    operator = replace(operator, aliases=tuple(dict.fromkeys((*operator.aliases, *aliases))))
    best = min((wrapper for wrapper in chosen if wrapper.doc), key=_lacks_summary, default=None)
    if not best or any(_says_more(schema.doc, operator.name) for schema in operator.schemas):
        return operator
    return replace(operator, schemas=tuple(_with_doc(schema, best) for schema in operator.schemas))


def _sole(wrappers: list[Wrapper]) -> list[Wrapper]:
    """The nearest wrapper with a different name, provided that no other is equally near."""
    others = [w for w in wrappers if not (w.is_namesake or _is_private(w))]
    others = [w for w in others if w.doc] or others
    nearest = [w for w in others if w.distance == min(other.distance for other in others)]
    return nearest if len(nearest) == 1 else []


def _lacks_summary(wrapper: Wrapper) -> bool:
    return wrapper.doc.partition("\n")[0].rstrip(":") in ("Args", "Arguments", "Parameters")


def _is_private(wrapper: Wrapper) -> bool:
    return wrapper.value.short_name.startswith("_")


def _says_more(doc: str, name: str) -> bool:
    """Whether a doc does more than repeat the name, as "roi_align forward (CUDA)" does."""
    return is_documented(doc) and stem(doc) != stem(name)


def _with_doc(schema: Schema, wrapper: Wrapper) -> Schema:
    """Give a schema the wrapper's doc.

    An attribute takes its description only if the wrapper passes it on unchanged, because a
    wrapper may translate a value, such as `"mean"` to 1.
    """
    arguments, passed = parse_docstring(wrapper.doc).arguments, wrapper.passed
    described = {name: entry.description for name, entry in arguments.items()}

    def filled(item: _Item) -> _Item:
        return replace(item, description=item.description or described.get(item.name, ""))

    return replace(
        schema,
        doc=wrapper.doc,
        doc_syntax="rst",
        inputs=tuple(map(filled, schema.inputs)),
        attributes=tuple(filled(a) if a.name in passed else a for a in schema.attributes),
        facts=schema.facts | {LENDER: (wrapper.name,)},
    )
