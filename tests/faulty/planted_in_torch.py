"""How many faults that are planted in a PyTorch device does `measure` find?

python -m tests.faulty.planted_in_torch COUNT SEED
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from tests.alarms import compared_calls
from tests.helpers import run

DEVICE = Path(__file__).with_name("torch_device.py")
REAL_MISTAKES = {
    "tanh": "ignores sign",
    "add.Tensor": "ignores keywords",
    "gelu": "ignores keywords",
    "leaky_relu": "ignores second",
    "floor_divide": "truncates",
    "remainder.Tensor": "as fmod",
    "scatter_add": "overwrites",
    "_softmax": "overflows",
    "sum.dim_IntList": "sums in float16",
}


def measure(planted, folder):
    """The comparisons of each overload that ran."""
    names = {name.partition(".")[0] for name in planted}
    only = [word for name in sorted(names) for word in ("--only", f"aten:{name}")]
    options = "-s", "torch", "-s", f"torch:{DEVICE}", "--device", "lazy", "-o", "lazy.opatlas"
    environment = {**os.environ, "PLANTED": json.dumps(planted)}
    done = run("opatlas", "measure", *options, *only, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    found = {}
    for name, call, compared in compared_calls(Path(folder, "lazy.opatlas")):
        if call.device == "LAZY" and (key := f"{name}.{call.overload}".rstrip(".")) in planted:
            found.setdefault(key, []).append(compared)
    return found


def drawn(count, seed):
    """Overloads with a CPU kernel that return new tensors and are not random, each with a fault."""
    import torch

    names = []
    for full in sorted(torch._C._dispatch_get_all_op_names()):
        packet, _, overload = full.removeprefix("aten::").partition(".")
        if full.startswith("aten::") and not packet.startswith("_"):
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            results = operator._schema.returns
            is_new = results and all(str(r.type) == "Tensor" and not r.alias_info for r in results)
            has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key(full, "CPU")
            is_random = torch.Tag.nondeterministic_seeded in operator.tags or "empty" in packet
            if is_new and has_kernel and not is_random:
                names.append(full.removeprefix("aten::"))
    generator = random.Random(seed)
    faults = "last element", "two percent", "first half"
    return {name: generator.choice(faults) for name in generator.sample(names, count)}


if __name__ == "__main__":
    planted = drawn(*map(int, sys.argv[1:])) | REAL_MISTAKES
    with tempfile.TemporaryDirectory() as folder:
        found = measure(planted, folder)
    missed = [n for n, of in found.items() if not any(c and c.result == "differs" for c in of)]
    print(f"{len(planted)} planted, {len(found)} ran, {len(found) - len(missed)} found")
    for name in missed:
        print(
            f"missed {name} ({planted[name]}): {'agrees' if any(found[name]) else 'not compared'}"
        )
