"""Macros that give a C++ function a kernel for one device, such as `REGISTER_DEVICE_IMPL`."""

import re

from opatlas.model import Implementation, Operator, replace
from opatlas.scanning.cpp import Dialect, Findings, Registration, device_named, found, location

_VENDORS = "NPU|MLU|MUSA|XPU|HPU|GCU|DCU|TPU|IPU|MTIA|SDAA"
_DEVICE = rf"(?:\w+::)*+k?(?:CPU|CUDA|GPU|HIP|ROCM|MPS|XLA|PrivateUse1|{_VENDORS})"
_FUNCTION = r"&?[\w:]++(?:<[^<>()]*+>)?"


class DeviceRegistry(Dialect):
    name = "device registry"
    words = inert = frozenset(("REGISTER_DEVICE_IMPL",))
    # Also read any `*REGISTER*` macro that is given a function, a device and another function.
    shapes = (
        re.compile(
            rf"\n[ \t]*+(?:\#define \w++\([^()]*+\)[\s\\]*+)?(\w{{0,40}}?REGISTER\w*+)"
            rf"\(\s*+{_FUNCTION}\s*+,\s*+{_DEVICE}\s*+,\s*+{_FUNCTION}\s*+\)"
        ),
    )

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        device = device_named(call.argument(1).code)
        # Vendors register under PrivateUse1 or XLA, and name the real device in their macro.
        vendor = re.search(rf"(?<![A-Z])({_VENDORS})(?![A-Z])", registration.written)
        if vendor and device in ("PrivateUse1", "XLA"):
            device = vendor[1]
        symbol = call.argument(2).function().function
        kernel = Implementation(device, symbol=symbol, location=location(call.name))
        part = Operator(call.argument(0).function().function, implementations=(kernel,))
        yield replace(found(call.name, part), of_function=True)
