"""`.pt2` files: damaged ones that are written here, and real ones that PyTorch exports and runs."""

import json
import pickle
import struct
import zipfile

import pytest

import opatlas
from opatlas.catalog.reference import Reference
from opatlas.model import Catalog, Inspection, Observation, replace
from opatlas_sources.torch.schema import parse_schema
from tests.helpers import run
from tests.real_models.outcomes import compare, record, recorded

HALF, FLOAT = 6, 7
CALLS = (
    Observation("CPU", "ran", {"self": "float32"}),
    Observation("CPU", "refused", {"self": "float16"}),
)
SINE = replace(parse_schema("aten::sin(Tensor self) -> Tensor"), observations=CALLS)
REFERENCE = Reference(Catalog((SINE,), (Inspection("torch", devices=("CPU",)),)))


def tensor(name):
    return {"as_tensor": {"name": name}}


def graph(kind=FLOAT, source="x", target="torch.ops.aten.sin.default", argument=None):
    inputs = [{"name": "self", "arg": argument or tensor(source)}]
    return {
        "inputs": [tensor("x")],
        "outputs": [tensor("y")],
        "nodes": [{"target": target, "inputs": inputs, "outputs": [tensor("y")]}],
        "tensor_values": {name: {"dtype": kind, "sizes": [], "layout": 7} for name in "xy"},
    }


def program(body):
    return json.dumps({"graph_module": {"graph": body}})


@pytest.fixture
def save(tmp_path):
    def save(content, name="m/models/model.json", method=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path := tmp_path / "m.pt2", "w", method) as archive:
            archive.writestr(name, content)
        return path

    return save


def check(path):
    return opatlas.check_model(REFERENCE, path, "CPU")


@pytest.mark.parametrize("name", ["m/models/model.json", "serialized_exported_program.json"])
def test_each_layout_of_the_archive(save, name):
    assert check(save(program(graph(FLOAT)), name)).supported is True
    assert check(save(program(graph(HALF)), name, zipfile.ZIP_DEFLATED)).supported is False


def test_an_infinity_as_older_releases_wrote_it(save):
    body = graph()
    body["nodes"][0]["inputs"].append({"name": "limit", "arg": {"as_float": float("-inf")}})
    assert check(save(program(body))).supported


def test_the_forms_of_releases_up_to_2_5(save):
    absent, optional = {"as_none": [], "as_tensor": None}, [{"as_none": []}, {"as_tensor": "x"}]
    body = graph(HALF, argument={"as_optional_tensors": optional, "as_none": None})
    body["nodes"][0]["inputs"].append({"name": "limit", "arg": absent})
    body["nodes"][0]["metadata"] = {"stack_trace": 'f(": NaN, ")', "max_val": float("inf")}
    assert check(save(program(body))).supported is False
    body["tensor_values"] = {name: {"meta": each} for name, each in body["tensor_values"].items()}
    assert check(save(program(body))).supported is False


def test_broken_wiring_and_unknown_operators(save):
    assert "comes from nowhere" in check(save(program(graph(source="z")))).blockers[0].reason
    assert check(save(program(graph() | {"nodes": []}))).supported is False
    for target in ("torch.ops.mine.sin.default", "torch.ops.higher_order.flex_attention"):
        assert check(save(program(graph(target=target)))).supported is None


def test_nothing_is_unpickled(save, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    with zipfile.ZipFile(path := save(program(graph())), "a") as archive:
        for name in ("data/sample_inputs/model.pt", "data/weights/weight_0", "data.pkl"):
            archive.writestr(f"m/{name}", pickle.dumps(Trap()))
    assert check(path).supported
    assert not (tmp_path / "sprung").exists()


def test_a_file_cut_or_spoiled_anywhere_is_refused_or_read_aright(save):
    whole = (path := save(program(graph(HALF)), method=zipfile.ZIP_DEFLATED)).read_bytes()
    for place in range(len(whole)):
        for content in (whole[:place], whole[:place] + b"\xff" + whole[place + 1 :]):
            path.write_bytes(content)
            try:
                assert check(path).supported is False
            except opatlas.OpatlasError as error:
                assert "m.pt2" in str(error)


def nested(depth):
    body = graph()
    for _ in range(depth):
        body = graph(target="torch.ops.higher_order.cond", argument={"as_graph": {"graph": body}})
    return program(body)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("{}",), "is damaged .*graph_module"),
        (("[1,",), "is damaged"),
        (("weights", "m/data.pkl"), "without an exported program"),
        ((" " * 20_000_000, "m/models/model.json", zipfile.ZIP_DEFLATED), "limit of 100 to 1"),
        (("{}", "m/models/model.json", zipfile.ZIP_BZIP2), "unusual method"),
        ((nested(101),), "limit of 100 subgraphs"),
        (('{"extra": ' + "[" * 100_000,), "limit of 100 subgraphs"),
    ],
    ids=range(7),
)
def test_what_is_refused(save, arguments, message):
    with pytest.raises(opatlas.OpatlasError, match=message):
        check(save(*arguments))


def test_the_limits_of_size_and_depth(save):
    assert check(save(nested(100))).supported
    content = bytearray((path := save("{}")).read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 2**30)
    path.write_bytes(content)
    with pytest.raises(opatlas.OpatlasError, match="limit of 256 MB"):
        check(path)


def functions(torch):
    """Each takes a 4 by 4 matrix of floats, and one of int64."""
    nn = torch.nn.functional

    def under_autocast(x, i):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return nn.linear(x.bfloat16(), x.float()), torch.fft.rfft(x)

    def without_gradients(x, i):
        with torch.no_grad():
            return nn.avg_pool3d(x[None, None], 1)

    def sizes(x, i):
        count = i.sum().item()
        torch._check(count >= 0)
        return torch.zeros(count + 1, dtype=x.dtype)

    def loop(x, i):
        def step(n, y):
            return n + 1, nn.avg_pool3d(y[None, None], 1)[0, 0].clone()

        return torch.while_loop(lambda n, y: n < 1, step, (torch.tensor(0), x))

    return {
        "promotion": lambda x, i: (x + i, i * 0.5, x > i, x * x.double().sum(), x - 1),
        "lists": lambda x, i: torch.cat([x, i, x.double()]).split(2)[1],
        "masks": lambda x, i: (torch.where(i > 0, x, x.double()), torch.where(i > 0, 1.0, 0.0)),
        "indices": lambda x, i: (x[:, i[0].int()], x[i[0], i[1]], nn.embedding(i.int(), x)),
        "optional": lambda x, i: (nn.linear(x, x), nn.linear(x, x, x[0]), x.clamp(max=x)),
        "dtype": lambda x, i: (i.mean(dtype=x.dtype), i.type_as(x), torch.arange(3, dtype=x.dtype)),
        "attention": lambda x, i: nn.scaled_dot_product_attention(x, x, x, i >= 0),
        "mismatch": lambda x, i: nn.conv1d(x, x.float()[..., None]),
        "mixed_put": lambda x, i: x.index_put((i[0],), x.float()),
        "few_distances": lambda x, i: torch.cdist(x, x),
        "many_distances": lambda x, i: torch.cdist(x.repeat(7, 1), x),
        "other_distances": lambda x, i: torch.cdist(x.repeat(7, 1), x, 1.0),
        "autocast": under_autocast,
        "no_grad": without_gradients,
        "sizes": sizes,
        "loop": loop,
    }


@pytest.mark.frameworks
def test_verdicts_agree_with_running_exported_programs(tmp_path):
    import torch

    class Module(torch.nn.Module):
        def forward(self, x, i):
            return self.function(x, i)

    models = "nn-encoder", "nn-lstm", "nn-volume", "nn-response"
    run("python", "-m", "tests.real_models.make_torch", tmp_path, *models, check=True)
    for name, function in functions(torch).items():
        for dtype in (torch.float32, torch.float16):
            module, inputs = Module(), (torch.ones(4, 4, dtype=dtype), torch.eye(4).long())
            module.function = function
            exported = torch.export.export(module, inputs)
            torch.export.save(exported, path := tmp_path / f"{name}-{dtype}.pt2")
            record(path, lambda: exported.module()(*inputs))  # noqa: B023 - it is called at once
    registered = opatlas.load("torch")
    outcomes = [opatlas.check_model(registered, path, "CPU") for path, _ in recorded(tmp_path)]
    assert all(outcome.unmeasured and not outcome.supported for outcome in outcomes)

    used = {f"--only=aten:{node.operator}" for outcome in outcomes for node in outcome.blockers}
    snapshot = tmp_path / "cpu.opatlas"
    run("opatlas", "measure", "-s", "torch", "--device", "CPU", *used, "-o", snapshot, check=True)
    total, ran, wrong, undecided = compare(opatlas.load(str(snapshot)), tmp_path)
    assert (wrong, undecided) == ([], [])
    assert 30 <= ran <= total - 5
