"""ONNX's own test cases, one for each operator, and small networks that PyTorch exports."""

import random
from pathlib import Path

import numpy
import onnx

from tests.sources.onnx.measured_agreement import one_node_cases


def calls(folder):
    """As in an exported model, only the first input is fed, and the others are constants."""
    chance = random.Random(0)
    for (_, name), cases in sorted(one_node_cases().items()):
        case = chance.choice(cases)
        model, arrays = (
            onnx.ModelProto.FromString(case.model.SerializeToString()),
            case.data_sets[0][0],
        )
        arrays = [
            onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else numpy.asarray(x)
            for x in arrays
        ]
        named = list(zip((value.name for value in model.graph.input), arrays, strict=True))
        model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in named[1:])
        del model.graph.input[1:]
        onnx.save(model, path := folder / f"{name}.onnx")
        yield case.name, path, path, dict(named[:1])


def models(folder):
    """Beside the usual heads, some hold operators that not every consumer has."""
    import torch

    from tests.backends import torch_cases

    heads = {name: torch_cases.HEADS[name] for name in ("classes", "embedding", "pooling")}
    heads["determinant"] = torch_cases.HEADS["determinant"]
    heads["sampling"] = lambda x: torch.bernoulli(x.sigmoid())
    for number, (name, network) in enumerate(torch_cases.NETWORKS.items()):
        for head in (list(heads) * 2)[number : number + 4]:
            path, x = Path(folder, f"{name}-{head}.onnx"), torch.rand(2, 4, 6, 6)
            if not path.exists():
                module = torch_cases.Function(heads[head], network()).eval()
                torch.onnx.export(module, (x,), path, input_names=["x"], dynamo=False)
            yield path.stem, path, path, {"x": x.numpy()}
