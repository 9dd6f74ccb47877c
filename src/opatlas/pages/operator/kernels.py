"""The table of an operator's implementations."""

from msgspec.msgpack import encode

from opatlas.catalog.support.runtime import PLAIN_RULES
from opatlas.model import (
    ANY_DEVICE,
    ANY_OVERLOAD,
    Implementation,
    Operator,
    Schema,
    replace,
    type_order,
)
from opatlas.pages.blocks import (
    Badge,
    Block,
    Code,
    CodeList,
    Details,
    Inline,
    Paragraph,
    Span,
    Strong,
    spaced,
    table,
)
from opatlas.pages.operator.interface import code_link

_FOLD_AFTER = 6
_TITLE = "Registered kernels"
_HEADER = (
    "Device",
    "Engine",
    "Overload",
    "Versions",
    "Types",
    "Only if",
    "Symbol",
    "Code",
    "Known from",
)

_NO_BADGE = (ANY_DEVICE, ANY_OVERLOAD)


def kernel_table(operator: Operator) -> list[Block]:
    kernels = _grouped(operator.implementations)
    has_engines = any(kernel.engine for kernel in kernels)
    has_overloads = any(kernel.overload for kernel in kernels)
    is_mixed = len({kernel.evidence for kernel in kernels}) > 1
    rows: list[tuple[Inline, ...]] = [
        (
            spaced(_device(kernel), *(Badge(t) for t in kernel.traits if t not in _NO_BADGE)),
            kernel.engine or ("default" if has_engines else ""),
            Code(kernel.overload) if kernel.overload else "default" if has_overloads else "",
            _versions(kernel, operator.schemas),
            _types(kernel),
            _conditions(kernel),
            Code(kernel.symbol) if kernel.symbol else "",
            _code(kernel),
            kernel.evidence if is_mixed else "",
        )
        for kernel in kernels
    ]
    blocks = table(_HEADER, rows, "kernels")
    if len(rows) > _FOLD_AFTER:
        return [Details(f"{_TITLE} ({len(operator.implementations)})", tuple(blocks))]
    return [Paragraph(Strong(_TITLE), "caption"), *blocks] if rows else []


def _grouped(kernels: tuple[Implementation, ...]) -> tuple[Implementation, ...]:
    """Join kernels that differ in one type parameter alone, which invents no combination."""
    if len({kernel.device for kernel in kernels}) == len(kernels):
        return kernels
    for name in dict.fromkeys(name for kernel in kernels for name in kernel.types):
        groups: dict[bytes, list[Implementation]] = {}
        for kernel in kernels:
            others = {key: () if key == name else of for key, of in kernel.types.items()}
            groups.setdefault(encode(replace(kernel, types=others, builds=())), []).append(kernel)
        kernels = tuple(_joined(group, name) for group in groups.values())
    return kernels


def _joined(group: list[Implementation], name: str) -> Implementation:
    if len(group) == 1 or name not in group[0].types:
        return group[0]
    types = sorted({type_ for kernel in group for type_ in kernel.types[name]}, key=type_order)
    return replace(group[0], types=group[0].types | {name: tuple(types)})


def _device(kernel: Implementation) -> str:
    if kernel.device or kernel.composite:
        return kernel.device or "composite"
    return ANY_DEVICE if ANY_DEVICE in kernel.traits else "unknown"


def _versions(kernel: Implementation, schemas: tuple[Schema, ...]) -> str:
    """Word a kernel's versions. An open range ends at the first schema that it does not serve."""
    if kernel.versions is None:
        return ""
    first, last = kernel.versions
    if last is None and isinstance(first, int):
        later = (s for s in schemas if isinstance(s.version, int) and s.version > first)
        serves = PLAIN_RULES.serves
        end = next(
            (s.version for s in later if not serves(kernel.versions, schemas, s, None)), None
        )
        last = end - 1 if isinstance(end, int) else None
    return f"{first}+" if last is None else str(first) if first == last else f"{first}–{last}"


def _types(kernel: Implementation) -> tuple[Span, ...]:
    spans = _bindings(kernel.types)
    return (
        (*spans, "; " if spans else "", *_bindings(kernel.hints), " ", Badge("hinted"))
        if kernel.hints
        else spans
    )


def _code(kernel: Implementation) -> Inline:
    place = code_link(kernel.location, short=True)
    if not kernel.body or kernel.body == kernel.location:
        return place
    return (code_link(kernel.body, short=True), *((", registered at ", place) if place else ()))


def _bindings(bindings: dict[str, tuple[str, ...]]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for name, values in bindings.items():
        spans += [f"{'; ' if spans else ''}{name}: ", CodeList(values) if values else "none"]
    return tuple(spans)


def _conditions(kernel: Implementation) -> tuple[Span, ...]:
    spans = _bindings(kernel.constraints)
    return (*spans, "; " if spans else "", Code(kernel.condition)) if kernel.condition else spans
