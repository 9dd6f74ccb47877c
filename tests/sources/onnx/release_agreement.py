"""Measures how often `check-model --release` agrees with what each release of ONNX Runtime does.

    python -m tests.sources.onnx.release_agreement HISTORY.opatlas PYTHON... [--count N] [--seed N]

Each PYTHON has one release of the history. `unknown` is a miss.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy
import onnx

from opatlas.catalog.history import History
from opatlas.catalog.model_releases import check_releases
from opatlas.catalog.support import Support
from opatlas.snapshot.codec import read_snapshot
from tests.sources.onnx.agreement import one_node_models, session_errors

NETWORK = """<ir_version: 8, opset_import: ["": OPSET]>
network (float[1, 4, 8, 8] x, int64[1] token) => (float[1, 32] y) {
    c = Conv(x, kernel)  r = Relu(c)  p = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(r)
    s = Sigmoid(p)  a = Add(p, s)  f = Flatten(a)  m = MatMul(f, dense)
    e = Gather(table, token)  j = Mul(m, e)  g = Gemm(j, square)  y = Softmax(g)
}"""
WEIGHTS = {"kernel": (8, 4, 1, 1), "dense": (128, 32), "table": (16, 32), "square": (32, 32)}


def old_format_models(count, seed, folder):
    """One-node models in a file format that every release loads, so that the node decides."""
    for name, model in one_node_models(count, seed, newest_opset=24):
        model.ir_version = 8
        onnx.save(model, folder / f"{name}.onnx")
        yield folder / f"{name}.onnx"


def quantized_models(folder, opsets=(13, 19, 21)):
    """What ONNX Runtime's own quantizers make of a small network."""
    from onnxruntime import quantization as q
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    chance = numpy.random.default_rng(0)

    class Calibration(q.CalibrationDataReader):
        def __init__(self):
            self.rest = [{"x": chance.random((1, 4, 8, 8), "f"), "token": numpy.array([1])}]

        def get_next(self):
            return self.rest.pop() if self.rest else None

    for opset in opsets:
        model = onnx.parser.parse_model(NETWORK.replace("OPSET", str(opset)))
        for name, shape in WEIGHTS.items():
            values = chance.standard_normal(shape, "f")
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
        for number, node in enumerate(model.graph.node):
            node.name = f"n{number}"
        plain = folder / f"plain-{opset}.onnx"
        onnx.save(model, plain)
        for weights in ("QInt8", "QUInt8"):
            yield (path := folder / f"dynamic-{opset}-{weights}.onnx")
            q.quantize_dynamic(plain, path, weight_type=q.QuantType[weights])
        for form, activations, weights in (
            *(("QOperator", *types) for types in (("QUInt8", "QInt8"), ("QInt8", "QInt8"))),
            *(("QDQ", *types) for types in (("QInt8", "QInt8"), ("QUInt16", "QUInt8"))),
            *(("QDQ", *types) for types in (("QInt16", "QInt16"), ("QUInt8", "QInt4"))),
        ):
            for is_contrib in (False, True) if form == "QDQ" else (False,):
                yield (path := folder / f"{form}-{opset}-{activations}-{weights}-{is_contrib}.onnx")
                q.quantize_static(
                    *(plain, path, Calibration(), q.QuantFormat[form]),
                    activation_type=q.QuantType[activations],
                    weight_type=q.QuantType[weights],
                    extra_options={"UseQDQContribOps": is_contrib},
                )
        for bits, form, level, types in (
            *((bits, "QOperator", None, ("MatMul",)) for bits in (2, 4, 8)),
            *((bits, "QOperator", 4, ("MatMul",)) for bits in (4, 8)),
            (4, "QOperator", None, ("MatMul", "Gather")),
            (4, "QDQ", None, ("MatMul",)),
        ):
            yield (path := folder / f"blocks-{opset}-{bits}-{form}-{level}-{len(types)}.onnx")
            quantizer = MatMulNBitsQuantizer(
                onnx.load(plain),
                bits=bits,
                block_size=32,
                accuracy_level=level,
                quant_format=q.QuantFormat[form],
                op_types_to_quantize=types,
            )
            quantizer.process()
            quantizer.model.save_model_to_file(str(path))


def misses(paths, history_file, pythons, one_node=False):
    """How many verdicts were compared, and a line for each wrong one.

    One-node models have no shapes, so they are only opened, and count only where releases differ.
    """
    history, errors = History(Support(read_snapshot(history_file))), {}
    for python in pythons:
        command = [python, "-c", "import onnxruntime; print(onnxruntime.__version__)"]
        release = subprocess.check_output(command, text=True).strip()
        errors[release] = session_errors(paths, python, *([] if one_node else ["--run"]))
    count, wrong = 0, []
    for number, path in enumerate(paths):
        real = {release: of[number] for release, of in errors.items()}
        if one_node and len(set(map(bool, real.values()))) == 1:
            continue
        for release, error in real.items():
            outcome = check_releases(str(path), history, "CPU", release)
            listed = next(each for each in outcome.releases if each.version == release)
            count += 1
            if {outcome.supported, listed.supported} != {not error}:
                ours = outcome.blockers[0].reason if outcome.blockers else ""
                said = f"{outcome.supported}, {ours}; {error[-260:] or 'it opens'}"
                wrong.append(f"{path.stem} on {release}: {said}")
    return count, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path)
    parser.add_argument("pythons", nargs="+")
    parser.add_argument("--count", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        one_node = list(old_format_models(options.count, options.seed, Path(folder)))
        for title, paths in (("one-node", one_node), ("quantized", quantized_models(Path(folder)))):
            count, wrong = misses(list(paths), options.history, options.pythons, paths is one_node)
            print(*wrong, sep="\n")
            print(f"{title} models: {100 - 100 * len(wrong) / count:.2f}% of {count} verdicts")


if __name__ == "__main__":
    main()
