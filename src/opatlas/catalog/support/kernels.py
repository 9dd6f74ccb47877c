"""Which kernels serve a schema, and which of them take given types."""

from collections.abc import Mapping

from opatlas.model import Implementation, Operator, Schema, Version, version_key


def serving(operator: Operator, schema: Schema, version: Version | None) -> list[Implementation]:
    # A kernel that names no overload, where every schema does, is for all of them.
    is_shared = all(other.overload for other in operator.schemas)
    return [
        kernel
        for kernel in operator.implementations
        if (kernel.overload == schema.overload or (is_shared and not kernel.overload))
        and _covers(kernel, operator, schema, version)
    ]


def _covers(
    kernel: Implementation, operator: Operator, schema: Schema, version: Version | None
) -> bool:
    if kernel.versions is None:
        return True
    first, last = kernel.versions
    start, since = version_key(first), version_key(schema.version)
    if start <= since:
        # An open range was written for one schema, and says nothing of those that came later.
        if last is None:
            return start == since or not _has_earlier(operator, schema)
        return since <= version_key(last)
    if version is None:
        return last is None
    return start <= version_key(version) and (
        last is None or version_key(version) <= version_key(last)
    )


def _has_earlier(operator: Operator, schema: Schema) -> bool:
    first = next(other for other in operator.schemas if other.overload == schema.overload)
    return first.version != schema.version


class KernelSet:
    """Kernels as the bits of a number, so that trying a combination of types is a few ANDs."""

    def __init__(self, kernels: list[Implementation]) -> None:
        # Plain kernels first: a verdict names the lowest bit.
        self.kernels = sorted(kernels, key=lambda kernel: bool(needs(kernel)))
        self.everything = (1 << len(kernels)) - 1
        self.listed: dict[str, dict[str, int]] = {}
        self._naming: dict[str, int] = {}
        self._complete = 0
        for position, kernel in enumerate(self.kernels):
            bit = 1 << position
            self._complete |= bit if kernel.types_known else 0
            for name, types in kernel.types.items():
                self._naming[name] = self._naming.get(name, 0) | bit
                listed = self.listed.setdefault(name, {})
                for kind in types:
                    listed[kind] = listed.get(kind, 0) | bit

    def match(self, types: Mapping[str, str]) -> tuple[Implementation | None, bool]:
        """A kernel that takes the types, and whether one might whose types are not known."""
        possible = certain = self.everything
        for name, kind in types.items():
            naming = self._naming.get(name, 0)
            possible &= self.listed[name].get(kind, 0) | ~naming if naming else possible
            certain &= naming | self._complete
        certain &= possible
        lowest = (certain & -certain).bit_length() - 1
        return self.kernels[lowest] if certain else None, bool(possible)


def needs(kernel: Implementation) -> str:
    """What must hold, besides types, for a kernel to be used."""
    if not (kernel.engine or kernel.condition or kernel.constraints):
        return ""
    clauses = [f"engine {kernel.engine}"] if kernel.engine else []
    clauses += [f"{name} {' or '.join(values)}" for name, values in kernel.constraints.items()]
    clauses += [f"a build with {kernel.condition}"] if kernel.condition else []
    return " and ".join(clauses)
