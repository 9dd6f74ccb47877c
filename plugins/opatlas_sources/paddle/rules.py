"""How Paddle chooses a kernel."""

from typing import ClassVar

from opatlas.catalog.support import RuntimeRules


class PaddleRules(RuntimeRules):
    devices = ("CPU", "GPU", "XPU", "CUSTOM")
    device_aliases: ClassVar = {"CUDA": "GPU", "GPUDNN": "GPU"}
    automatic_engines = ("GPUDNN",)
    disabled_engines = ("ONEDNN",)
    short_names: ClassVar = {
        r"F\.(\w+)": (r"functional.\1",),
        r"\w\.(\w+)": (r"Tensor.\1", r"\1"),  # one letter is a variable, as in `x.add`
        r"paddle(?:\._\w*)+\.(\w+)": (r"paddle.\1", r"paddle:\1"),  # as in `paddle._C_ops.gelu`
    }
