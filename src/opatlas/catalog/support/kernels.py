"""Which kernels serve a schema, and which of them take given types."""

from collections.abc import Iterable, Mapping, Sequence

from opatlas.catalog.support.runtime import PLAIN_RULES, RuntimeRules
from opatlas.catalog.support.specification import is_same_value
from opatlas.model import ANY_OVERLOAD, Implementation, Schema, Version, replace


def serving(
    kernels: Iterable[Implementation],
    schemas: Sequence[Schema],
    schema: Schema,
    version: Version | None,
    rules: RuntimeRules = PLAIN_RULES,
) -> list[Implementation]:
    """Those of an operator's kernels that serve one of its schemas."""
    # A kernel that names no overload, where every schema does, is for all of them.
    is_shared = schema.overload and all(other.overload for other in schemas)
    return [
        kernel
        for kernel in kernels
        if (
            kernel.overload == schema.overload
            or (is_shared and not kernel.overload)
            or ANY_OVERLOAD in kernel.traits
        )
        and (kernel.versions is None or rules.serves(kernel.versions, schemas, schema, version))
    ]


class KernelSet:
    """Finds the kernels that take some types. Each kernel is one bit of a mask, for speed."""

    def __init__(self, kernels: list[Implementation]) -> None:
        self.kernels = kernels
        self._everything = (1 << len(kernels)) - 1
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

    def match(self, types: Mapping[str, str]) -> tuple[list[Implementation], bool]:
        """The kernels that surely take the types and True, or else those that might and False."""
        possible = certain = self._everything
        for name, kind in types.items():
            naming = self._naming.get(name, 0)
            possible &= self.listed[name].get(kind, 0) | ~naming if naming else possible
            certain &= naming | self._complete
        certain &= possible
        found, bits = [], certain or possible
        while bits:
            found.append(self.kernels[(bits & -bits).bit_length() - 1])
            bits &= bits - 1
        return found, bool(certain)


def under(kernel: Implementation, values: Mapping[str, str]) -> Implementation:
    """A kernel without those of its constraints that the attributes' values meet."""
    unmet = {
        name: allowed
        for name, allowed in kernel.constraints.items()
        if not (name in values and any(is_same_value(values[name], one) for one in allowed))
    }
    return replace(kernel, constraints=unmet)
