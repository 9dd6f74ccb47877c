"""Every configuration and command in the README and the manual."""

import doctest
import platform
import re
import shlex
import shutil
from unittest import mock

import click
import pytest
import yaml

from opatlas import load
from opatlas.cli import opatlas as command_line
from opatlas.collect import Request
from opatlas.collect.request import check_entry
from opatlas.collect.spec import parse_source
from opatlas.project.site_config import read_settings
from tests.cli.running import opatlas
from tests.docs.manual import PAGES, blocks
from tests.helpers import ROOT, git, write
from tests.sites import build

BLOCKS = list(blocks(*PAGES))
CONFIGS = [b for b in BLOCKS if b.language == "yaml" and re.search(r"(?m)^[ -]*opatlas:", b.text)]
COMMANDS = [(b, line) for b in BLOCKS for line in b.commands if line.startswith("opatlas ")]
# Followed word for word by tests of their own, which need more than this environment.
FOLLOWED_ELSEWHERE = {"docs/zensical.md", "docs/sources/onnxruntime-tree.md"}
# What the folder holds where a guide starts. Other pages take the files of conftest.py for granted.
GUIDES = {
    "docs/tutorial.md": "examples/tinykernels",
    "docs/backend.md": None,
    "README.md": None,
    "docs/own-backend.md": None,
    "docs/wrong-results.md": None,
}
NEEDS_A_FRAMEWORK = {"caffe2", "paddle", "tensorflow", "torch"}
ON_A_FRAMEWORK = re.compile(rf"-s ({'|'.join(NEEDS_A_FRAMEWORK)})\b")
# Other machines and packages, a run of a minute, and files that only the reader has.
OUT_OF_REACH = re.compile(
    r"://|--python|--watch|caffe2|vision|\.pt2|measure -s torch (?!.*--only)|history\.opatlas"
)


def words(line):
    """The arguments of a line's first command."""
    line = re.sub(r"\$\{\{.*?}}", "value", line)  # a workflow's expression
    return shlex.split(re.split(r" (?:\||\d?>+|&&) ", line)[0], comments=True)[1:]


def check_sources(entries, base):
    specs = [parse_source(entry) for entry in entries]
    for spec in specs:
        check_entry(spec, Request(spec, base).source)
    return {spec.kind for spec in specs}


def case(example, text):
    """Probing ONNX takes seconds, which the quick suite cannot spare."""
    return pytest.param(example, marks=[pytest.mark.integration] if "onnx" in text else [])


def test_the_examples_are_found():
    assert len(CONFIGS) >= 15 and len(COMMANDS) >= 25


@pytest.mark.parametrize("block", [case(block, block.text) for block in CONFIGS], ids=str)
def test_a_configuration_is_valid_and_builds(block, workspace):
    config = yaml.safe_load(block.text)
    config = {"plugins": config} if isinstance(config, list) else config
    config = {"site_name": "Kernels", "theme": {"name": None, "custom_dir": "theme"}, **config}
    write(
        workspace, {"mkdocs.yml": yaml.safe_dump(config), "theme/main.html": "{{ page.content }}"}
    )
    instances = [p["opatlas"] for p in config["plugins"] if isinstance(p, dict) and "opatlas" in p]
    kinds, paths = set(), []
    for options in instances:
        settings = read_settings(workspace / "mkdocs.yml", options.get("path", "operators"))
        kinds |= check_sources(settings.sources + settings.baseline_sources, workspace)
        paths.append(settings.path)
        if "onnx" in kinds:  # one page shows as much as all of them
            options.setdefault("include", ["Conv"])
    if not kinds & NEEDS_A_FRAMEWORK and block.page not in {*FOLLOWED_ELSEWHERE, *GUIDES}:
        site = build(write(workspace, {"mkdocs.yml": yaml.safe_dump(config)}))
        assert paths and all((site / path / "index.html").is_file() for path in paths)


@pytest.mark.parametrize(("block", "line"), COMMANDS, ids=str)
def test_a_command_parses(block, line, tmp_path):
    command, arguments = command_line, words(line)
    if arguments == ["--version"]:  # click ends the program as it parses this
        return
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), arguments.pop(0))
    context = command.make_context("opatlas", arguments)
    check_sources(context.params.get("sources", ()), tmp_path)


def shown_output(block, line):
    """What the manual says that a command prints: after its prompt, or in the next block."""
    if block.language == "console":
        return block.text.partition(f"$ {line}\n")[2].partition("$ ")[0]
    next_line = block.line + block.text.count("\n") + 3
    after = (b for b in BLOCKS if (b.page, b.line, b.language) == (block.page, next_line, "text"))
    return "".join(b.text for b in after) if line == block.commands[-1] else ""


def is_shown(result, shown):
    """Messages come before or after the result, and `...` stands for any text."""
    matches = doctest.OutputChecker().check_output
    screens = result.err + result.out, result.out + result.err
    return any(matches(shown.strip(), screen.strip(), doctest.ELLIPSIS) for screen in screens)


def is_in_suite(line, on_a_framework):
    return not OUT_OF_REACH.search(line) and bool(ON_A_FRAMEWORK.search(line)) == on_a_framework


def followed(page):
    """A page's commands run in the suite that has what they need."""
    lines = [line for block, line in COMMANDS if block.page == page]
    if plain := [line for line in lines if is_in_suite(line, False)]:
        marks = case(page, " ".join(plain)).marks
        yield pytest.param(page, False, marks=marks, id=page)
    if any(is_in_suite(line, True) for line in lines):
        yield pytest.param(page, True, marks=pytest.mark.frameworks, id=f"{page}-frameworks")


@pytest.mark.parametrize(
    ("page", "on_a_framework"),
    [each for page in PAGES if page not in FOLLOWED_ELSEWHERE for each in followed(page)],
)
def test_the_commands_of_a_page_run_in_order(page, on_a_framework, workspace):
    if page == "docs/diff.md":  # since `old.opatlas`, float16 has moved from CUDA to the CPU
        text = (workspace / "ops.yaml").read_text()
        text = (
            text.replace("CPU, v", "-, v").replace("CUDA, v", "CPU, v").replace("-, v", "CUDA, v")
        )
        write(workspace, {"ops.yaml": text})
    if page in GUIDES:
        workspace /= "guide"
        shutil.copytree(ROOT / GUIDES[page], workspace) if GUIDES[page] else workspace.mkdir()
    for block in blocks(page):
        if block.title and page in GUIDES:
            write(workspace, {block.title: block.text})
        for line in block.commands if block.language != "yaml" else ():
            if line.startswith("mkdocs build") and not on_a_framework:
                build(workspace)
            elif line.startswith("opatlas ") and is_in_suite(line, on_a_framework):
                run_as_shown(block, line, workspace)


def run_as_shown(block, line, folder):
    result = opatlas(shlex.join(words(line)), folder)
    shown = shown_output(block, line)
    finds_something = bool(re.search("error: | does not run", shown))
    assert result.status == finds_something, f"{block}: {line}\n{result}"
    # The manual shows what runtimes do on x86-64. They have other kernels elsewhere.
    if shown and platform.machine() == "x86_64":
        assert is_shown(result, shown), f"{block}: {line}\n{result.err}{result.out}"


def test_nothing_tells_people_to_install_opatlas_by_name():
    """It is not on PyPI, so the name could be anyone's."""
    files = git(ROOT, "ls-files", "*.md", "*.yml", "src/*.py", "plugins/*.py").splitlines()
    by_name = re.compile(r"pip install ['\"]?opatlas\b|nstall `opatlas\[")
    assert not [name for name in files if by_name.search((ROOT / name).read_text("utf-8"))]


def test_the_example_of_rules_and_a_model_reader_judges_a_model(workspace):
    example = {}
    exec(next(b.text for b in blocks("docs/extending.md") if "AcmeReader" in b.text), example)
    write(workspace, {"a.acme": example["AcmeReader"].__doc__.split("`")[1]})
    with mock.patch("opatlas.catalog.support.runtime.runtime_rules") as rules:
        rules.return_value = example["AcmeRules"]()
        support = load(f"manifest:{workspace}/ops.yaml").support
        (node,) = example["AcmeReader"]().read(workspace / "a.acme", support).nodes
        statuses = [support.judge(node.use, device).status for device in ("CPU", "CUDA")]
    assert statuses == ["cast", "native"]
