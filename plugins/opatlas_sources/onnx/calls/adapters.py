"""Asking drivers for the name of a GPU, which ONNX Runtime does not report on Linux."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
import subprocess
from typing import Any

# The start of VkPhysicalDeviceProperties: two versions, the vendor, the device, its kind and name.
_PROPERTIES = struct.Struct("8x3I256s")
_BEST_KINDS = {2: 0, 1: 1}  # WebGPU prefers a discrete GPU, and then an integrated one


def nvidia_gpu(index: str) -> str:
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        index = visible.split(",")[int(index)]
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", f"--id={index}"]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(command, text=True).partition("\n")[0].strip()
    return ""


def vulkan_adapter(device: Any) -> str:
    """The adapter with the numbers of a device of ONNX Runtime, or else the best one."""
    try:
        vulkan = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return ""
    instance, count, handles = ctypes.c_void_p(), ctypes.c_uint32(16), (ctypes.c_void_p * 16)()
    empty_request = struct.pack("I60x", 1)  # a VkInstanceCreateInfo
    if vulkan.vkCreateInstance(empty_request, None, ctypes.byref(instance)):
        return ""
    if vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0:
        return ""
    found = []
    for handle in handles[: count.value]:
        properties = ctypes.create_string_buffer(4096)
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        vendor, number, kind, name = _PROPERTIES.unpack_from(properties)
        is_other = not device or (vendor, number) != (device.vendor_id, device.device_id)
        found.append((is_other, _BEST_KINDS.get(kind, 2), name.partition(b"\0")[0].decode()))
    return str(min(found)[2]) if found else ""
