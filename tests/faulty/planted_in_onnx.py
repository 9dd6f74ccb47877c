"""How many faults that are planted in a backend does `measure` find?

python -m tests.faulty.planted_in_onnx COUNT SEED
"""

import random
import sys
import tempfile
from pathlib import Path

import onnx.defs

from tests.alarms import compared_calls
from tests.helpers import run

BACKEND = Path(__file__).with_name("onnx_backend.py")
# Each of these operators gives another result under the fault, for some valid call.
REAL_MISTAKES = {
    "ignores sign": "Relu Floor Sign Tanh ArgMax Softmax MaxPool Conv ReduceSum TopK Less Cast",
    "saturates": "Add Exp Neg MatMul ReduceMax Gather Softplus Concat",
    "ignores attributes": "LeakyRelu Elu Selu HardSigmoid Gemm Softmax CumSum Trilu Pad ArgMin "
    "AveragePool ScatterND DepthToSpace LayerNormalization LRN Gelu Flatten ReduceMean",
    "reversed": "Transpose Sigmoid Where Slice Tile Resize GatherND InstanceNormalization",
}


def measure(fault, names, folder, types="float32"):
    """The comparisons of each operator that ran."""
    only = [word for name in names for word in ("--only", name)]
    backend = "--backend", f"{BACKEND}:prepare", "--device", "NPU", "--option", f"fault={fault}"
    options = "--types", types, "--replace", "-o", "npu.opatlas"
    done = run("opatlas", "measure", "-s", "onnx", *backend, *only, *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    found = {}
    for name, _, compared in compared_calls(Path(folder, "npu.opatlas")):
        found.setdefault(name, []).append(compared)
    return found


if __name__ == "__main__":
    count, seed = map(int, sys.argv[1:])
    names = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})
    random_ones = ("Random", "Bernoulli", "Multinomial", "Dropout")
    drawn = random.Random(seed).sample([n for n in names if not n.startswith(random_ones)], count)
    planted = {fault: listed.split() for fault, listed in REAL_MISTAKES.items()}
    planted |= {"last element": drawn[::2], "two percent": drawn[1::2]}
    for fault, operators in planted.items():
        with tempfile.TemporaryDirectory() as folder:
            found = measure(fault, operators, folder)
        missed = [n for n, of in found.items() if not any(c and c.result == "differs" for c in of)]
        print(
            f"{fault}: {len(found)} ran, {len(found) - len(missed)} found; missed {missed}",
            flush=True,
        )
