"""The constants that name a provider or a domain, whose header may be outside the scan."""

import re
from contextlib import suppress

from opatlas.scanning.cpp import CppArgument, Unresolved, not_constant
from opatlas_sources.onnx.convert import DEFAULT_DOMAIN, domain_name
from opatlas_sources.onnx.rules import OnnxRuntimeRules

NHWC_DOMAIN = "com.ms.internal.nhwc"
_DOMAINS = {
    "kOnnxDomain": DEFAULT_DOMAIN,
    "ONNX_DOMAIN": DEFAULT_DOMAIN,
    "kMLDomain": "ai.onnx.ml",
    "kMSDomain": "com.microsoft",
    "kMSDmlDomain": "com.microsoft.dml",
    "kMSExperimentalDomain": "com.microsoft.experimental",
    "kMSNchwcDomain": "com.microsoft.nchwc",
    "kMSInternalNHWCDomain": NHWC_DOMAIN,
    "kPytorchAtenDomain": "org.pytorch.aten",
}
_DEVICES = {device.lower(): device for device in ("CPU", *OnnxRuntimeRules.devices)}
_PROVIDER = re.compile(r"(?:[\w:]*::)?k(\w+)ExecutionProvider")


def last_word(argument: CppArgument) -> str:
    return argument.nodes[-1].text if argument.nodes else ""


def domain_of(argument: CppArgument) -> str:
    return _DOMAINS.get(last_word(argument)) or domain_name(argument.text())


def device_named(constant: str) -> str:
    """Return `CUDA` for `kCudaExecutionProvider`; empty if the constant names no provider."""
    named = _PROVIDER.fullmatch(constant)
    return _DEVICES.get(named[1].lower(), named[1]) if named else ""


def device_of(argument: CppArgument) -> str:
    """Return the provider's name as an installed runtime has it, without `ExecutionProvider`."""
    device = device_named(last_word(argument))
    if device.lower() not in _DEVICES:
        with suppress(Unresolved):
            device = argument.text().removesuffix("ExecutionProvider")
    if not device:
        raise not_constant(argument.nodes)
    return device
