"""Finding an execution provider, in the wheel or in a plug-in package, and opening sessions."""

from __future__ import annotations

import contextlib
import importlib
import pkgutil
import re
import sys
from typing import Any, NamedTuple

import onnxruntime

from . import adapters

_SUFFIX = "ExecutionProvider"
_NVIDIA = ("CUDA", "Tensorrt", "NvTensorRTRTX")
_OTHER_NAMES = {
    "directml": "dml",
    "onednn": "dnnl",
    "trt": "tensorrt",
    "gpu": "cuda",
    "tensorrtrtx": "nvtensorrtrtx",
}
_SESSION_KEYS = ("session.", "ep.", "optimization.", "mlas.")  # other keys go to the provider
_CODE = """\
import onnxruntime as ort

options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
{session}
result = session.run(None, inputs)
"""
_BUILT_IN_CODE = 'session = ort.InferenceSession("model.onnx", options, ["{name}"])'
_PLUG_IN_CODE = """\
import {package}
ort.register_execution_provider_library("{name}", {package}.get_library_path())
devices = [device for device in ort.get_ep_devices() if device.ep_name == "{name}"]
options.add_provider_for_devices(devices[:1], {{}})
session = ort.InferenceSession("model.onnx", options)"""


class Provider(NamedTuple):
    name: str
    options: dict[str, str]
    plug_in_device: Any = None
    package: str = ""  # of the plug-in

    def open(self, model: bytes, optimize: bool = False, may_fall_back: bool = False) -> Any:
        settings, own = onnxruntime.SessionOptions(), {}
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4
        settings.enable_cpu_mem_arena = False
        if not optimize:  # the optimizer could fold the node away, and no kernel would run
            settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self.name != "CPU" and not may_fall_back:
            settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        for key, value in self.options.items():
            if key.startswith(_SESSION_KEYS):
                settings.add_session_config_entry(key, value)
            else:
                own[key] = value
        providers: Any = [(self.name + _SUFFIX, own)]
        if self.plug_in_device:
            settings.add_provider_for_devices([self.plug_in_device], own)
            providers = None
        session = onnxruntime.InferenceSession(model, settings, providers, enable_fallback=False)
        session.disable_fallback()
        if self.name + _SUFFIX not in session.get_providers():  # a failed provider is dropped
            raise RuntimeError(f"{self.name}{_SUFFIX} could not be used")
        return session

    def code(self) -> str:
        """Python that runs "model.onnx" as `open` does. It lacks options, which may hold paths."""
        name = self.name + _SUFFIX
        template = _PLUG_IN_CODE if self.package else _BUILT_IN_CODE
        return _CODE.format(session=template.format(name=name, package=self.package))

    def hardware(self) -> str:
        """The adapter's product name. Empty for the CPU, whose name the host finds itself."""
        found = self.plug_in_device or next(iter(_devices(self.name)), None)
        device = found and found.device
        if self.name in _NVIDIA and not self.plug_in_device:
            return adapters.nvidia_gpu(self.options.get("device_id", "0"))
        if self.name == "WebGpu" and (name := adapters.vulkan_adapter(device)):
            return name
        if not device or device.type.name == "CPU":
            return ""
        by_number = f"{device.vendor} {device.type.name} {device.device_id:04x}"
        return str(device.metadata.get("Description") or by_number)


CPU = Provider("CPU", {})


def find_provider(asked: str, options: dict[str, str]) -> Provider:
    """The provider for a name such as `WebGPU` or `cuda:1`. Exits if there is none."""
    wanted, _, index = asked.lower().partition(":")
    wanted = re.sub(r"[-_ ]|executionprovider", "", wanted)
    wanted, number = _OTHER_NAMES.get(wanted, wanted), int(index or 0)
    if wanted in map(str.lower, _NVIDIA) and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()  # the loader does not find CUDA libraries that pip installed
    built_in = [name[: -len(_SUFFIX)] for name in onnxruntime.get_available_providers()]
    built_in = [name for name in built_in if name != "Azure"]  # Azure calls a remote service
    for name in built_in:
        if name.lower() == wanted:
            return Provider(name, {"device_id": index, **options} if number else options)
    plug_ins, failures = _plug_ins()
    for name, package in plug_ins.items():
        if name.lower() == wanted:
            onnxruntime.register_execution_provider_library(
                name + _SUFFIX, package.get_library_path()
            )
            if number >= len(devices := _devices(name)):
                sys.exit(f"{package.__name__} finds no such device. Check the device's driver.")
            return Provider(name, options, devices[number], package.__name__)
    sys.exit(
        f"this build has no such provider. Choose from {', '.join([*built_in, *plug_ins])}, "
        f"install its plug-in package, or name another interpreter with --python.{failures}"
    )


def _plug_ins() -> tuple[dict[str, Any], str]:
    """The installed plug-in packages by provider, and sentences about those that do not load."""
    found, failures = {}, ""
    for module in pkgutil.iter_modules():
        if module.name.startswith("onnxruntime_"):
            try:
                package = importlib.import_module(module.name)
                if hasattr(package, "get_library_path") and hasattr(package, "get_ep_names"):
                    found.update({n.replace(_SUFFIX, ""): package for n in package.get_ep_names()})
            except Exception as error:
                failures += f" {module.name} does not load: {error}."
    return found, failures


def _devices(name: str) -> list[Any]:
    """A provider's devices, with accelerators before the CPU."""
    with contextlib.suppress(AttributeError):  # releases before 1.23 do not list devices
        own = [each for each in onnxruntime.get_ep_devices() if each.ep_name == name + _SUFFIX]
        return sorted(own, key=lambda each: each.device.type.name == "CPU")
    return []
