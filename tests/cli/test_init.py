import re
import shutil
import tomllib

import pytest
import yaml

from opatlas.project.site_config import read_settings
from tests import corpus
from tests.cli.running import opatlas
from tests.helpers import ROOT, write
from tests.sites import Html, build, contents, manifest, op

OPS = {"ops.json": manifest(op("Blur"))}


@pytest.fixture
def packages(tmp_path_factory, monkeypatch):
    """A folder that holds the only installed packages."""
    from importlib.machinery import PathFinder

    folder = tmp_path_factory.mktemp("packages")
    monkeypatch.setattr(
        "opatlas.project.find_sources.find_spec",
        lambda name: PathFinder.find_spec(name, [str(folder)]),
    )
    return folder


def sources(folder):
    return read_settings(folder / "mkdocs.yml").sources


def test_a_library_gets_a_site_and_its_sphinx_docs_are_left_alone(tmp_path, packages):
    folder = shutil.copytree(ROOT / "examples/tinykernels", tmp_path / "it's: #1")
    trap = "raise SystemExit('was run')\n"
    write(packages, {"torch/__init__.py": trap})
    write(folder, {"docs/en/conf.py": trap, "docs/index.md": "[x](y.md)", "site/mine.txt": "Mine"})
    before = contents(folder)
    result = opatlas("init", folder)
    assert re.search(r"Found:\n  cpp:\. +\d+ operators, with kernels for CPU, CUDA", result.out)
    assert re.search(r"You could also add:\n  torch ", result.out)
    assert sources(folder) == ("cpp:.", "python:.")
    assert contents(folder).keys() - before.keys() == {"mkdocs.yml", "docs-site/index.md"}
    assert "top_k" in Html(build(folder) / "operators/index.html").text
    assert before.items() <= contents(folder).items()
    assert "Nothing was changed" in opatlas("init", folder).out


def test_installed_frameworks_are_named_and_not_imported(tmp_path):
    write(tmp_path, {"script.py": "raise SystemExit('was run')\n"})
    assert opatlas("init", tmp_path).status == 0
    assert {"onnx", "onnxruntime"} <= set(sources(tmp_path))
    assert not (tmp_path / ".cache").exists()


def test_an_empty_folder_gets_an_example(tmp_path, packages):
    assert "Found no operators" in opatlas("init", tmp_path).out
    assert "Example" in Html(build(tmp_path) / "operators/index.html").text


def test_a_broken_manifest_is_explained_and_kept(tmp_path, packages):
    write(tmp_path, {"operators.yaml": "operators: [", "docs/README.md": "# Mine\n"})
    write(tmp_path, {"docs/operators/index.md": "# Mine too\n"})
    assert "Left out:\n  operators.yaml" in opatlas("init", tmp_path).out
    assert (tmp_path / "operators.yaml").read_text() == "operators: ["
    assert "Mine" in Html(build(tmp_path) / "index.html").text


def test_snapshots_count_only_where_the_folder_has_no_operators(tmp_path, packages):
    opatlas("collect -s manifest:ops.json -o snapshots/old.opatlas", write(tmp_path, OPS))
    opatlas("init", tmp_path)
    assert sources(tmp_path) == ("manifest:ops.json",)
    for name in ("mkdocs.yml", "ops.json"):
        (tmp_path / name).unlink()
    opatlas("init", tmp_path)
    assert sources(tmp_path) == ("snapshots/old.opatlas",)


def printed_lines(folder):
    before = contents(folder)
    out = opatlas("init", folder).out
    assert contents(folder) == before
    return [part.rstrip() + "\n" for part in re.split(r"(?m)^(?:Add|Then) .*:\n\n", out)[1:]]


@pytest.mark.parametrize(
    "plugins",
    [
        "",
        "plugins:\n  - search\n",
        "plugins: # [mine]\n\n  # first\n-   search\n",
        "plugins:\n    - search\n",
        "plugins:\n    search: {}\n",
    ],
)
def test_the_lines_for_a_mkdocs_yml_work(plugins, tmp_path):
    config = f"site_name: Mine\n{plugins}"
    lines, command = printed_lines(write(tmp_path, OPS | {"mkdocs.yml": config}))
    write(tmp_path, {"mkdocs.yml": config + lines})
    assert sources(tmp_path) == ("manifest:ops.json",) and command == "mkdocs serve\n"
    assert "search" in yaml.safe_load(config + lines)["plugins"]


def test_the_lines_for_lists_in_brackets_work(tmp_path):
    config = "site_name: Mine\nplugins: [{}search]\nnav: [{}index.md]\n"
    plugin, nav, _ = printed_lines(write(tmp_path, OPS | {"mkdocs.yml": config.format("", "")}))
    files = {"mkdocs.yml": config.format(plugin.strip(), nav.strip()), "docs/index.md": "# Mine\n"}
    assert (build(write(tmp_path, files)) / "operators/Blur/index.html").is_file()


def test_a_site_inside_docs_gets_the_operators_of_the_root(tmp_path):
    config = "site_name: Mine\ndocs_dir: pages\n"
    write(tmp_path, OPS | {"docs/mkdocs.yml": config, "docs/pages/index.md": "# Mine\n"})
    lines, commands = printed_lines(tmp_path)
    assert commands == "cd docs\nmkdocs serve\n"
    site = build(write(tmp_path / "docs", {"mkdocs.yml": config + lines}))
    assert (site / "operators/Blur/index.html").is_file()


TRITON = {
    "src/fast/__init__.py": "def version(): ...\n",
    "src/fast/ops.py": "import triton\n@triton.jit\ndef _k(x): ...\ndef norm(x): _k[1,](x)\n",
}


def test_a_library_without_a_registry_gets_the_module_that_launches_kernels(tmp_path, packages):
    write(packages, {"torch/__init__.py": ""})
    assert "what `fast.ops` exports" in opatlas("init", write(tmp_path, TRITON)).out
    assert opatlas("list", tmp_path).out.split() == ["fast", "(1)", "norm"]


def test_a_source_with_options_is_printed_as_toml(tmp_path):
    config = '[project]\nsite_name = "Mine"\ndocs_dir = "my docs"\nnav = ["index.md"]\n'
    write(tmp_path, TRITON | {"zensical.toml": config, "mkdocs.yml": "site_name: Left over\n"})
    lines, _, commands = printed_lines(tmp_path)
    write(tmp_path, {"zensical.toml": config + lines})
    opatlas(commands.splitlines()[0].removeprefix("opatlas "), tmp_path)
    assert (tmp_path / "my docs/operators/fast/norm.md").is_file()


def test_plain_functions_are_not_taken_for_operators(tmp_path, packages):
    write(packages, {"torch/__init__.py": ""})
    out = opatlas("init", write(tmp_path, {"tools/__init__.py": "def version(): ...\n"})).out
    assert out.startswith("Found no operators here") and "how to declare" in out
    assert sources(tmp_path) == ("manifest:operators.yaml",)  # and not the installed framework


def test_tables_of_results_are_found_and_other_tables_ignored(tmp_path, packages):
    tables = {"npu.csv": "operator,device,result\nRelu,NPU,pass\n", "times.csv": "a,b\n1,2\n"}
    assert "times" not in opatlas("init", write(tmp_path, tables)).out
    assert sources(tmp_path) == ("results:npu.csv",)


@pytest.mark.parametrize("extensions", ["", "[project.markdown_extensions]\nabbr = {}\n"])
def test_the_lines_for_a_zensical_toml_work(extensions, tmp_path):
    start = '[project]\nsite_name = "Mine"\ndocs_dir = "manual"\n'
    write(tmp_path, OPS | {"zensical.toml": start + extensions})
    lines, nav, commands = printed_lines(tmp_path)
    write(tmp_path, {"zensical.toml": (config := start + nav + extensions + lines)})
    assert ("markdown_extensions" in tomllib.loads(config)["project"]) == bool(extensions)
    result = opatlas(commands.splitlines()[0].removeprefix("opatlas "), tmp_path)
    assert result.err == "" and (tmp_path / "manual/operators/Blur.md").is_file()


@pytest.mark.corpus
def test_mmcv(tmp_path):
    folder = shutil.copytree(corpus.sdist("mmcv==2.2.0"), tmp_path / "mmcv")
    assert "112 operators" in opatlas("init", folder).out
    assert "CUDA" in Html(build(folder) / "operators/nms/index.html").text
