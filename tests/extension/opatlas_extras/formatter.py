from collections.abc import Iterator

from opatlas import Formatter, Reference


class DevicesFormatter(Formatter):
    """A line per operator, in rank order, with the devices that have a kernel."""

    def format(self, reference: Reference) -> Iterator[tuple[str, str]]:
        lines = []
        for entry in reference.entries:
            devices = sorted({kernel.device for kernel in entry.operator.implementations})
            lines.append(f"{entry.operator.qualified_name}: {', '.join(devices)}\n")
        yield "devices.txt", "".join(lines)
