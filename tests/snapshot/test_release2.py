"""The files in `release2/` were written by opatlas 0.2.0, with `measure`, `export` and `support`.

Never write them again. What is expected is what that release wrote and answered.
"""

import json
import shutil
from pathlib import Path

import pytest

import opatlas
from opatlas.cli import preferences
from opatlas.formatters.json import JsonFormatter
from tests.helpers import project
from tests.snapshot.test_release1 import by_name, leaves

FOLDER = Path(__file__).with_name("release2")
SOURCES = ["forge.opatlas", "manifest:catalog.json"]


def stored(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


@pytest.mark.parametrize("source", SOURCES)
def test_it_opens_whole(source):
    [(_, exported)] = JsonFormatter().format(project(source, base=FOLDER).reference())
    found = dict(leaves(by_name(json.loads(exported))))
    for path, value in leaves(by_name(stored("catalog.json"))):
        assert path == ("format",) or found[path] == value, path


@pytest.mark.parametrize("source", SOURCES)
def test_it_gives_the_same_answers(source):
    reference = project(source, base=FOLDER).reference()
    for name, device, version, kind, *expected in stored("answers.json"):
        said = opatlas.support(reference, name, device, version=version, types=kind or ())
        assert [said.status, said.evidence, said.caveat, said.partial, said.reason] == expected


def test_preferences_open_whole():
    file = preferences.preferences_file()
    file.parent.mkdir(parents=True)
    shutil.copyfile(FOLDER / "config.toml", file)
    assert preferences.stored().preferences == preferences.Preferences(sources=("onnx",))
