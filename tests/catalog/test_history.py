"""Answers and pages for a catalogue with several releases."""

import json
from itertools import product

import pytest
from hypothesis import given

import opatlas
from opatlas.catalog.merge import merge
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.question import ask
from opatlas.formatters.markdown import MarkdownFormatter
from opatlas.pages.blocks import Widget
from opatlas.pages.catalogue.support_overview import overview_page
from opatlas.pages.operator.page import operator_page
from tests.catalog.test_builds import RELEASES, histories
from tests.catalogues import TYPES, examples
from tests.cli.running import opatlas as run
from tests.helpers import project, write

RUNS = ("native", "cast", "function")


def operator(name, *types, **more):
    return {
        "name": name,
        "domain": "ai.onnx",
        "version": 13,
        "inputs": [{"name": "X", "type": "T"}],
        "outputs": [{"name": "Y", "type": "T"}],
        "type_constraints": [{"name": "T", "types": ["float32", "int16"]}],
        "implementations": [{"device": "CPU", "versions": "13+", "types": {"T": types}}],
        **more,
    }


def axis(default):
    return [{"name": "axis", "type": "int", "default": default}]


HISTORY = {
    "1.9.0": (7, [operator("Neg", "float32", attributes=axis(0)), operator("Old", "float32")]),
    "1.10.0": (8, [operator("Neg", "float32", attributes=axis(0)), operator("Old", "float32")]),
    "1.11.0": (
        8,
        [
            operator("Neg", "float32", "int16", attributes=axis(1)),
            operator("Old", "float32", deprecated=True),
            operator("Abs", "float32"),
        ],
    ),
    "1.14.0": (
        9,
        [operator("Neg", "float32", "int16", attributes=axis(1))]
        + [operator(name, "float32") for name in ("Abs", "Sin")],
    ),
}
SOURCES = [f"manifest:{release}.json" for release in HISTORY]
ALL = " ".join(f"-s {source}" for source in SOURCES)


@pytest.fixture
def folder(tmp_path):
    for release, (model_format, operators) in HISTORY.items():
        build = {"framework": "onnxruntime", "version": release, "devices": ["CPU"]}
        manifest = {"inspected": [build | {"model_format": model_format}], "operators": operators}
        write(tmp_path, {f"{release}.json": json.dumps(manifest)})
    return tmp_path


def save_model(folder, name, kind, imports=()):
    from onnx import TensorProto, helper, save

    x, y = (helper.make_tensor_value_info(v, getattr(TensorProto, kind), [2]) for v in "xy")
    graph = helper.make_graph([helper.make_node(name, ["x"], ["y"], "first")], "g", [x], [y])
    opsets = [helper.make_opsetid(*each) for each in (("", 13), *imports)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "m.onnx")


def test_support_names_its_release_and_says_since_when(folder):
    said = json.loads(run(f"support {ALL} Neg --device CPU --type int16 --json", folder).out)
    assert (said["status"], said["release"], said["since"]) == ("native", "1.14.0", "1.11.0")
    assert [each["status"] for each in said["releases"]] == ["no-kernel"] * 2 + ["native"] * 2
    text = run(f"support {ALL} Neg --device CPU --type int16 --release v1.10", folder).out
    assert ": no-kernel\n" in text and "this answer is for onnxruntime 1.10.0" in text
    assert "it runs since 1.11.0\n" in text


@pytest.mark.parametrize(("name", "release"), [("Sin", "1.11.0"), ("Old", "1.14.0")])
def test_a_release_does_not_run_an_operator_that_only_others_have(folder, name, release):
    reference = project(*SOURCES, base=folder).reference()
    said = opatlas.support(reference, name, "CPU", release=release)
    assert (said.status, said.reason) == (
        "no-kernel",
        f"onnxruntime {release} does not have {name}",
    )


def test_a_backend_answers_alike_in_every_release_of_a_runtime(folder):
    build = {"framework": "onnx", "library": "chip", "version": "2.0", "domains": ["ai.onnx"]}
    build |= {"measured": ["Chip"], "evidence": "measured", "is_backend": True}
    outcomes = {"float32": "ran", "int16": "refused"}
    calls = [{"device": "Chip", "outcome": o, "types": {"T": t}} for t, o in outcomes.items()]
    neg = {"name": "Neg", "domain": "ai.onnx", "observations": calls}
    write(folder, {"chip.json": json.dumps({"inspected": [build], "operators": [neg]})})
    timelines = project(*SOURCES, "manifest:chip.json", base=folder).reference().timelines
    moments = timelines.of(("ai.onnx", "Neg"))
    assert [moment.release for moment in moments] == list(HISTORY)
    for moment in moments:
        cells = moment.summary.on("Chip", moment.stage("Chip", None)).by_type
        assert (cells["float32"].runs, cells["int16"].runs) == (True, False)
    changes = timelines.changes(("ai.onnx", "Neg"))
    assert {change.device for change in changes["1.11.0"]} == {"", "CPU"}


def test_an_unknown_release_is_refused_with_those_that_are_known(folder):
    done = run(f"support {ALL} Neg --release 1.1", folder)
    assert done.status == 2 and "1.14.0, 1.11.0" in done.err


def test_a_model_gets_the_node_or_the_format_that_stops_it_in_each_release(folder):
    save_model(folder, "Neg", "INT16")
    [said] = json.loads(run(f"check-model {ALL} --device CPU m.onnx --json", folder).out)
    assert (said["supported"], said["release"], said["since"]) == (True, "1.14.0", "1.11.0")
    assert [each["supported"] for each in said["releases"]] == [False, False, True, True]
    assert said["releases"][1]["blocker"]["node"] == "first"
    save_model(folder, "Neg", "FLOAT")
    done = run(f"check-model {ALL} --device CPU m.onnx --release 1.9.0", folder)
    assert done.status == 1 and "does not run on 1.9.0: the model has format" in done.out
    save_model(folder, "Sin", "FLOAT")
    done = run(f"check-model {ALL} --device CPU m.onnx", folder)
    assert "on 1.10.0: node first (Sin): onnxruntime 1.10.0 does not have" in done.out


def test_explain_says_to_which_release_to_upgrade(folder):
    error = '"Could not find an implementation for Abs(13) node"'
    said = json.loads(run(f"explain {ALL} --json --release 1.10.0 {error}", folder).out)
    assert (said["status"], said["release"], said["since"]) == ("no-kernel", "1.10.0", "1.11.0")
    assert any("upgrade to onnxruntime 1.11.0" in note for note in said["notes"])
    assert "upgrade" not in run(f"explain {ALL} --release 1.14.0 {error}", folder).out


def test_each_release_lists_its_types_if_the_error_names_none(folder):
    command = f'explain {ALL} "Could not find an implementation for Neg(13) node"'
    said = json.loads(run(f"{command} --json", folder).out)["releases"]
    assert [len(each["combinations"][0]["types"]["T"]) for each in said] == [1, 1, 2, 2]
    assert "1.9.0, 1.10.0: native: T=float32\n" in run(command, folder).out


def test_diff_compares_one_source_with_those_of_the_site(folder):
    write(folder, {"mkdocs.yml": f"plugins:\n  - opatlas: {{sources: ['{SOURCES[2]}']}}\n"})
    assert "from onnxruntime 1.9.0 to onnxruntime 1.11.0" in run(f"diff {SOURCES[0]}", folder).out


def test_diff_compares_two_releases_of_one_history_for_a_model(folder):
    run(f"collect {ALL} -o all.opatlas", folder)

    def changes(old, new, more=""):
        done = run(f"diff all.opatlas --release {old} --release {new} --json {more}", folder)
        return {(c["name"], c["area"], c["kind"]) for c in json.loads(done.out)["changes"]}

    of_neg = {("Neg", "interface", "changed"), ("Neg", "kernel", "added")}
    others = {("Abs", "operator", "added"), ("Old", "interface", "changed")}
    others.add(("Old", "kernel", "removed"))  # the runtime refuses a deprecated operator
    assert changes("1.10", "1.11") == of_neg | others
    save_model(folder, "Neg", "INT16")
    assert changes("1.10", "1.11", "--model m.onnx") == of_neg
    save_model(folder, "Neg", "FLOAT")
    assert changes("1.10", "1.11", "--model m.onnx") == {("Neg", "interface", "changed")}
    assert changes("1.10", "1.9", "--model m.onnx") == {("(model)", "operator", "removed")}
    assert run("diff all.opatlas --release 1.10", folder).status == 2


def test_a_history_does_not_differ_from_its_newest_release(folder):
    run(f"collect {ALL} -o all.opatlas", folder)
    for sides in (f"all.opatlas {SOURCES[-1]}", f"{SOURCES[-1]} all.opatlas"):
        assert run(f"diff {sides} --fail-on any", folder).status == 0
    assert "The operator was removed" in run(f"diff {SOURCES[0]} all.opatlas", folder).out


def test_a_call_that_ran_is_no_change_when_a_later_release_shows_its_cast(tmp_path):
    call = {"device": "CPU", "outcome": "ran", "types": {"T": "float16"}, "version": 13}
    allowed = [{"name": "T", "types": ["float16", "float32"]}]
    new = operator("Neg", "float32", type_constraints=allowed, observations=[call])
    build = {"framework": "onnxruntime", "measured": ["CPU"], "hardware": "x86"}
    sides = {
        "old": (build, new | {"implementations": []}),
        "new": (build | {"devices": ["CPU"]}, new),
    }
    for name, (seen, own) in sides.items():
        write(tmp_path, {f"{name}.json": json.dumps({"inspected": [seen], "operators": [own]})})
    assert ": cast" in run("support -s manifest:new.json Neg --type float16", tmp_path).out
    assert "cast" not in run("diff manifest:old.json manifest:new.json", tmp_path).out


def manifests(folder, *sides):
    """One manifest for each pair of a build of ONNX Runtime and an operator."""
    for at, (build, own) in enumerate(sides):
        inspected = [{"framework": "onnxruntime", "devices": ["CPU"]} | build]
        write(folder, {f"{at}.json": json.dumps({"inspected": inspected, "operators": [own]})})
    return " ".join(f"-s manifest:{at}.json" for at in range(len(sides)))


def measured(version, hardware, outcome, **more):
    call = {"device": "CPU", "outcome": outcome, "types": {"T": "int16"}, "version": 13}
    build = {"version": version, "measured": ["CPU"], "hardware": hardware, **more}
    return build, operator("Neg", "int16", observations=[call])


def test_a_new_kernel_that_refuses_the_call_is_no_gain(tmp_path):
    manifests(
        tmp_path, ({"version": "1.0"}, operator("Neg", "float32")), measured("1.1", "M1", "refused")
    )
    said = run("diff manifest:0.json manifest:1.json", tmp_path).out
    assert "No longer runs `T` = float32" in said and "int16" not in said


def test_hardware_is_answered_by_its_own_calls_in_each_release(tmp_path):
    sides = measured("1.0", "M1", "refused"), measured("1.0", "Xeon", "ran")
    sources = manifests(tmp_path, *sides, measured("1.1", "Xeon", "ran"))
    said = json.loads(run(f"support {sources} Neg --device M1 --type int16 --json", tmp_path).out)
    assert (said["status"], said["release"]) == ("no-kernel", "1.0")
    assert said["releases"][0]["status"] == "no-kernel"


def test_a_release_that_lists_no_kernels_still_limits_a_models_format(tmp_path):
    listing = {"version": "1.0", "devices": [], "model_format": 7}, operator("Neg", "int16")
    sources = manifests(tmp_path, listing, measured("1.0", "Xeon", "ran", devices=[]))
    save_model(tmp_path, "Neg", "INT16")
    assert "loads up to 7" in run(f"check-model {sources} --device CPU m.onnx", tmp_path).out


def test_diff_says_that_an_opset_which_a_model_only_imports_no_longer_loads(tmp_path):
    def side(newest):
        opsets = [{"domain": "ai.onnx", "newest": 13}, {"domain": "ai.onnx.ml", "newest": newest}]
        return {"opsets": opsets, "domains": ["ai.onnx", "ai.onnx.ml"]}, operator("Neg", "int16")

    manifests(tmp_path, side(5), side(4))
    save_model(tmp_path, "Neg", "INT16", [("ai.onnx.ml", 5)])
    done = run("diff manifest:0.json manifest:1.json --model m.onnx --fail-on breaking", tmp_path)
    assert done.status == 1 and "`ai.onnx.ml 5`, no longer loads" in done.out


def test_a_device_is_compared_with_the_last_release_that_has_it(tmp_path):
    def side(version, *types):
        kernels = [{"device": "CUDA", "versions": "13+", "types": {"T": types}}] if types else []
        build = {"version": version, "devices": ["CPU", "CUDA"] if types else ["CPU"]}
        return build, operator("Neg", implementations=kernels)

    manifests(tmp_path, side("1.0", "float32", "int16"), side("1.1"), side("1.2", "float32"))
    reference = project(*(f"manifest:{at}.json" for at in range(3)), base=tmp_path).reference()
    pages = dict(MarkdownFormatter().format(reference))
    assert "No changes" in pages["changes/1.1.md"]
    assert "No longer runs `T` = `int16`" in pages["changes/1.2.md"]


def test_an_overload_that_was_removed_is_found_in_its_release(tmp_path):
    kernel = {"device": "CPU", "overload": "out"}
    old = operator("Neg", overload="out", implementations=[kernel])
    sides = ({"version": "1.0"}, old), ({"version": "1.1"}, operator("Neg", "int16"))
    done = run(f"support {manifests(tmp_path, *sides)} Neg.out --release 1.0", tmp_path)
    assert "Neg.out on CPU" in done.out


def beside(folder, build, *operators):
    write(folder, {"more.json": json.dumps({"inspected": [build], "operators": operators})})
    return f"{ALL} -s manifest:more.json"


@pytest.fixture
def with_old_cuda(folder):
    kernel = {"device": "CUDA", "versions": "13+", "types": {"T": ["float32"]}}
    build = {"framework": "onnxruntime", "version": "1.10.0", "devices": ["CPU", "CUDA"]}
    return beside(folder, build, operator("Fused", implementations=[kernel]))


def test_a_model_does_not_fall_back_from_one_release_to_another(folder, with_old_cuda):
    save_model(folder, "Neg", "INT16")
    done = run(f"check-model {with_old_cuda} --device CUDA,CPU m.onnx", folder)
    assert done.status == 1 and "this answer is for release 1.10.0" in done.out


def test_a_release_that_was_read_without_a_device_denies_nothing_there(folder, with_old_cuda):
    question = f"support {with_old_cuda} Fused --device CUDA"
    assert "this answer is for onnxruntime 1.10.0" in run(question, folder).out
    assert json.loads(run(f"{question} --release 1.14 --json", folder).out)["status"] == "unknown"


def test_each_device_says_since_when(folder):
    kernel = {"device": "CUDA", "versions": "13+", "types": {"T": ["float32"]}}
    builds = [{"framework": "onnxruntime", "version": v, "devices": ["CUDA"]} for v in HISTORY]
    for build, kernels in zip(builds[1:], ([], [kernel], [kernel]), strict=True):
        manifest = {"inspected": [build], "operators": [operator("Neg", implementations=kernels)]}
        write(folder, {f"cuda-{build['version']}.json": json.dumps(manifest)})
    cuda = " ".join(f"-s manifest:{file.name}" for file in folder.glob("cuda-*"))
    text = run(f"support {ALL} {cuda} Neg --type float32", folder).out
    on_cpu, on_cuda = text.split("ai.onnx:Neg on CUDA")
    assert "it runs since 1.9.0 or earlier\n" in on_cpu and "it runs since 1.11.0\n" in on_cuda


def test_a_release_is_the_runtimes_and_not_the_specifications(folder):
    specified = operator("Neg", implementations=[])
    sources = beside(folder, {"framework": "onnx", "version": "1.10.2"}, specified)
    question = f"support {sources} Neg --device CPU --type int16 --json --release"
    said = json.loads(run(f"{question} 1.10", folder).out)
    assert (said["status"], said["release"]) == ("no-kernel", "1.10.0")
    assert run(f"{question} 1.10.2", folder).status == 2


def test_show_gives_a_releases_own_interface(folder):
    assert "axis=0" in run(f"show {ALL} Neg --release 1.10.0", folder).out
    assert "axis=1" in run(f"show {ALL} Neg", folder).out


def test_pages_say_what_each_release_did(folder):
    pages = dict(MarkdownFormatter().format(project(*SOURCES, base=folder).reference()))
    assert "Added in onnxruntime 1.11.0." in pages["ai.onnx/Abs.md"]
    assert "onnxruntime 1.14.0 or earlier.** That was after 1.11.0." in pages["ai.onnx/Sin.md"]
    assert "Deprecated in onnxruntime 1.11.0." in pages["ai.onnx/Old.md"]
    assert "Removed in onnxruntime 1.14.0 or earlier." in pages["ai.onnx/Old.md"]
    neg = pages["ai.onnx/Neg.md"]
    assert "Added in" not in neg and "yes (since 1.11.0)" in neg
    for page in (neg.partition("### Release 1.11.0")[2], pages["changes/1.11.0.md"]):
        assert "The default of attribute `axis` changed from `0` to `1`" in page
    assert "Compared with" not in neg and "Compared with 1.11.0." in pages["ai.onnx/Sin.md"]
    assert "No changes" in pages["changes/1.10.0.md"] and "changes/1.9.0.md" not in pages


def test_which_releases_have_a_version_is_no_change_to_it(tmp_path):
    both = {"name": "Neg", "schemas": [{"version": 1}, {"version": 2}]}
    manifests(
        tmp_path, ({"version": "1.0"}, {"name": "Neg", "version": 1}), ({"version": "1.1"}, both)
    )
    done = run("show -s manifest:0.json -s manifest:1.json Neg", tmp_path)
    assert "are the same as before" in done.out and "builds" not in done.out


def test_a_site_with_one_release_says_nothing_of_releases(folder):
    pages = dict(MarkdownFormatter().format(project(SOURCES[-1], base=folder).reference()))
    assert not [path for path, text in pages.items() if "release" in f"{path} {text}".lower()]


def test_json_says_which_release_added_an_operator(folder):
    run(f"export {ALL} --format json --to out", folder)
    exported = json.loads((folder / "out/catalog.json").read_text())["operators"]
    added = {each["name"]: each["since"] for each in exported}
    assert added == {"Abs": "1.11.0", "Neg": None, "Old": None, "Sin": "1.14.0"}


@pytest.mark.parametrize(
    ("before", "release", "is_exact"),
    [
        ("1.20.1", "1.21.0", True),
        ("1.9", "2.0", False),
        ("1.0rc1", "1.0", True),
        ("1.0rc1", "1.1", False),
        ("1.0", "1.0.5", False),
        ("1.0", "unreleased", False),
        ("1.20", "1.22", False),
        ("1.20.1", "1.21.1", False),
    ],
)
def test_nothing_is_claimed_of_a_release_that_was_not_read(tmp_path, before, release, is_exact):
    sides = ({"version": before}, operator("Abs")), ({"version": release}, operator("Neg", "int16"))
    done = run(f"support {manifests(tmp_path, *sides)} Neg --device CPU", tmp_path)
    assert f"it runs since {release}{'' if is_exact else ' or earlier'}\n" in done.out


def test_an_unknown_answer_is_no_proof_that_the_next_release_was_the_first(tmp_path):
    unread = {"version": "1.0", "unread": "its kernels are generated"}
    sides = (unread, operator("Neg", "float32")), ({"version": "1.1"}, operator("Neg", "int16"))
    done = run(f"support {manifests(tmp_path, *sides)} Neg --device CPU --type int16", tmp_path)
    assert "1.0: unknown" in done.out and "since 1.1 or earlier" in done.out


def widget(page):
    return next((block.data for block in page.blocks if isinstance(block, Widget)), None)


@examples(25)
@given(histories())
def test_strips_and_the_release_picker_show_what_each_release_says_alone(releases):
    reference, alone = Reference(merge(releases)), [Reference(merge([of])) for of in releases]

    def runs(at, name, device, version, words, overload=None):
        own = alone[at].find(name).operator
        return ask(alone[at].support, own, device, version, words, overload)[0].status in RUNS

    data = widget(overview_page(reference))
    for row, entry in enumerate(reference.entries):
        name, profile = entry.operator.name, None
        for release, changed in data["releases"]:
            if (profile := changed.get(row, profile)) is not None:
                for device, cell in zip(data["devices"], data["profiles"][profile][1], strict=True):
                    shown = data["marks"][data["cells"][cell][0]]
                    is_running = shown[5] and shown[4] != "earlier"
                    assert not is_running or runs(RELEASES.index(release), name, device, None, [])
        grid = widget(operator_page(entry, reference))
        for view in grid["views"] if "strips" in grid else ():
            for (parameter, types, _, strips), column in product(view["rows"], (0, 1)):
                letters = grid["strips"][strips[column]][1]
                for kind in (kind for kind in types if kind in TYPES and parameter == "T"):
                    place = grid["devices"][column], view["since"], [kind], view["overloads"][0]
                    for at, letter in enumerate(letters):
                        if letter in "yn" and view["overloads"][0] in {
                            s.overload for s in alone[at].find(name).operator.schemas
                        }:
                            assert runs(at, name, *place) == (letter == "y")
