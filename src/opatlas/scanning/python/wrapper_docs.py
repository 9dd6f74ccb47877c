"""Giving operators the names and the docs of their Python wrappers."""

from collections.abc import Sequence

from opatlas.model import DOC_LIMIT, Catalog, Operator, Schema, replace
from opatlas.prose import is_documented, parse_docstring
from opatlas.scanning.python.dialect import Dialect
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.wrappers import Wrapper, Wrappers, stem

LENDER = "Documentation from"


def with_wrapper_docs(
    catalog: Catalog, program: Library, dialects: Sequence[Dialect], defined: set[str]
) -> tuple[Catalog, bool]:
    """The catalogue with what the wrappers lend, and whether the tree calls any operator at all.

    `defined` are the domains in which the tree itself gives operators to a framework.
    """
    reserved = {domain for dialect in dialects for domain in dialect.foreign_domains}
    registries = {name for dialect in dialects for name in dialect.frameworks}
    scanned = [seen for seen in catalog.inspected if seen.evidence == "source"]
    bound = {d for s in scanned if s.framework not in ("python", *registries) for d in s.domains}
    called = {d for s in catalog.inspected if s.framework in registries for d in s.domains}
    own = [
        op
        for op in catalog.operators
        if op.schemas and op.domain in (bound | called | defined) - reserved
    ]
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
    def rank(wrapper: Wrapper) -> tuple[bool, bool, bool, int, str]:
        name = program.public_name(wrapper.value)
        kind = _is_private(wrapper), name.endswith(".apply"), not _is_function(wrapper)
        return *kind, wrapper.distance, name

    ranked = sorted(wrappers, key=rank)
    chosen = [wrapper for wrapper in ranked if wrapper.is_namesake]
    if not any(_is_prose(program.doc(w.value)) or _is_public_function(w) for w in chosen):
        chosen += _sole(ranked, program)
    aliases = [program.public_name(w.value) for w in chosen if not _is_private(w)]
    operator = replace(operator, aliases=tuple(dict.fromkeys((*operator.aliases, *aliases))))
    documented = (w for w in chosen if _is_prose(program.doc(w.value)))
    lender = min(documented, key=lambda w: _lacks_summary(program.doc(w.value)), default=None)
    if not lender or any(_says_more(schema.doc, operator.name) for schema in operator.schemas):
        return operator
    doc, name = program.doc(lender.value), program.public_name(lender.value)
    schemas = (_with_doc(schema, doc, name, lender.passed) for schema in operator.schemas)
    return replace(operator, schemas=tuple(schemas))


def _sole(wrappers: list[Wrapper], program: Library) -> list[Wrapper]:
    """The nearest wrapper of another name. Of several, each is only one of its uses."""
    others = [w for w in wrappers if not (w.is_namesake or _is_private(w))]
    others = [w for w in others if _is_prose(program.doc(w.value))] or others
    nearest = [w for w in others if w.distance == min(other.distance for other in others)]
    return nearest if len(nearest) == 1 else []


def _is_function(wrapper: Wrapper) -> bool:
    return bool(wrapper.value.definition and wrapper.value.definition.function)


def _is_public_function(wrapper: Wrapper) -> bool:
    return _is_function(wrapper) and not _is_private(wrapper)


def _lacks_summary(doc: str) -> bool:
    return doc.partition("\n")[0].rstrip(":") in ("Args", "Arguments", "Parameters")


def _is_private(wrapper: Wrapper) -> bool:
    return wrapper.value.short_name.startswith("_")


def _says_more(doc: str, name: str) -> bool:
    """A binding's doc is often only its name again: "roi_align forward (CUDA)"."""
    return is_documented(doc) and stem(doc) != stem(name)


def _is_prose(doc: str) -> bool:
    return is_documented(doc) and len(doc) <= DOC_LIMIT


def _with_doc(schema: Schema, doc: str, lender: str, passed: frozenset[str]) -> Schema:
    """A wrapper may translate a setting (`"mean"` to 1), so it describes only what it passes on."""
    described = {name: entry.description for name, entry in parse_docstring(doc).arguments.items()}
    inputs = (
        replace(p, description=p.description or described.get(p.name, "")) for p in schema.inputs
    )
    attributes = (
        replace(a, description=a.description or described.get(a.name, ""))
        if a.name in passed
        else a
        for a in schema.attributes
    )
    return replace(
        schema,
        doc=doc,
        doc_syntax="rst",
        inputs=tuple(inputs),
        attributes=tuple(attributes),
        facts=schema.facts | {LENDER: (lender,)},
    )
