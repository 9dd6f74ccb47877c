"""The kernels that may serve one overload on one device, sorted by how they would."""

from collections.abc import Mapping

from opatlas.catalog.support.kernels import KernelSet, under
from opatlas.catalog.support.reasons import Need
from opatlas.catalog.support.runtime import RuntimeRules
from opatlas.model import ANY_DEVICE, AUTOMATIC, RAISES, Implementation


class Candidates:
    def __init__(
        self,
        served: list[Implementation],
        rules: RuntimeRules,
        engine: str,
        values: Mapping[str, str] | None,
    ) -> None:
        """With the `values` of a real call's attributes, only the kernels that it reaches count."""
        self._rules, self._engine = rules, engine
        if engine:
            served = [kernel for kernel in served if kernel.engine == engine or not kernel.device]
        served, others = (served, []) if values is None else self._reached(served, values)
        if disabled := {*rules.disabled_engines} - {engine}:
            others += [kernel for kernel in served if kernel.engine in disabled]
            served = [kernel for kernel in served if kernel.engine not in disabled]
        self.passed_over = KernelSet(others)
        own = [kernel for kernel in served if kernel.device]
        self.raising = [k for k in own if RAISES in k.traits and k.engine == engine]
        self.own = KernelSet([k for k in own if RAISES not in k.traits])
        self.generic = KernelSet([k for k in served if not k.device and ANY_DEVICE in k.traits])
        self.deviceless = [k for k in served if not k.device and ANY_DEVICE not in k.traits]
        if self.deviceless and all(RAISES in kernel.traits for kernel in self.deviceless):
            self.raising, self.deviceless = self.raising or self.deviceless, []
        self.is_composite = any(kernel.composite for kernel in self.deviceless)

    def special_engine(self, kernel: Implementation) -> str:
        """The kernel's engine, if a caller must ask for it and has not."""
        is_automatic = kernel.engine in self._rules.automatic_engines or AUTOMATIC in kernel.traits
        return "" if is_automatic or kernel.engine == self._engine else kernel.engine

    def need(self, kernel: Implementation) -> Need:
        return Need(self.special_engine(kernel), kernel.constraints, kernel.condition)

    def take(self, types: Mapping[str, str]) -> bool:
        """Whether the device accepts such a call, even if the call then fails."""
        return bool(self.deviceless or self.own.match(types)[0] or self.generic.match(types)[0])

    def _reached(
        self, kernels: list[Implementation], values: Mapping[str, str]
    ) -> tuple[list[Implementation], list[Implementation]]:
        reached, others = [], []
        for kernel in (under(kernel, values) for kernel in kernels):
            is_special = kernel.device and self.special_engine(kernel)
            if is_special or not kernel.constraints.keys().isdisjoint(values):
                others.append(kernel)
            else:
                reached.append(kernel)
        return reached, others
