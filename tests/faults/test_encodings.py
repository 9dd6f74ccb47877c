"""One site with every kind of text file, as other editors, folders and locales would have it."""

import os

import pytest

from tests.helpers import run, write
from tests.sites import contents

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
FILES = {
    "mkdocs.yml": """\
site_name: Noyaux é
theme: {name: null, custom_dir: theme}
plugins:
  - opatlas:
      title: Opérateurs 算子
      notes: notes
      sources: [manifest:ops.yaml, manifest:算子.json, opdef:registry, cpp:csrc, python:lib]
""",
    "docs/index.md": "# Accueil\n\n[](op:Échelle)\n",
    "theme/main.html": "{{ page.content }}",
    "ops.yaml": """\
operators:
  - name: Échelle
    doc: |
      Multiplie déjà.

      第二段。
""",
    "算子.json": '{"operators": [\n{"name": "卷积", "doc": "Свёртка."}\n]}\n',
    "registry/opérations.pbtxt": """\
op {
  name: "Blend"
  summary: "Mélange 混合."
  description: <<END
Πρώτη γραμμή.
END
}
""",
    "csrc/noyaux é/opérations.cpp": """\
#define DEFINE(schema) \\
  m.def(schema)
TORCH_LIBRARY(acme, m) {
  // Сдвигает вход.
  m.def("shift(Tensor x) -> Tensor");
  DEFINE("turn(Tensor x) -> Tensor");
}
""",
    "lib/données.py": '''\
from opatlas import Registry

layers = Registry("layers")


@layers.register
def pool(x):
    """يجمع المدخلات.

    Naïvely.
    """
''',
    "notes/Échelle.md": "À noter: 注意。\n\n- один\n- два\n",
}
WORDS = ["第二段。", "Свёртка.", "Πρώτη γραμμή.", "Сдвигает вход.", "acme/turn", "يجمع", "<li>два"]
WORDS += ["noyaux é/opérations.cpp", "données.py"]


def outputs(folder, save=str, **variables):
    write(
        folder, {name: save(text) if "theme" not in name else text for name, text in FILES.items()}
    )
    variables = os.environ | {"SOURCE_DATE_EPOCH": "0", **variables}
    for line in (
        "mkdocs build --strict -d out/site",
        "opatlas collect --strict -o out/all.opatlas",
        "opatlas export --strict --format markdown --to out/pages",
    ):
        result = run(*line.split(), cwd=folder, env=variables)
        assert result.returncode == 0, result.stderr
    return contents(folder / "out")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    made = outputs(tmp_path_factory.mktemp("clean") / "project", LC_ALL="C.UTF-8")
    pages = b"".join(page for name, page in made.items() if name.endswith(".html")).decode()
    assert [word for word in WORDS if word not in pages] == []
    return made


def as_notepad_saves(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "variables",
    [{"LC_ALL": "C"}, ASCII],
    ids=["C", "ASCII"],
)
def test_marks_line_ends_folder_and_locale_change_nothing(clean, tmp_path, variables):
    assert outputs(tmp_path / "Mes données 数据/project", as_notepad_saves, **variables) == clean


def test_a_probe_sees_an_edit_in_a_folder_that_the_locale_cannot_spell(tmp_path):
    for doc in ("The first edition.", "The second edition."):
        code = next(text for name, text in FILES.items() if name.endswith(".py")).replace(
            "Naïvely.", doc
        )
        folder = write(tmp_path / "Mes données", {"pooling.py": code})
        command = ["show", "pool", "-s", "registry:pooling:layers"]
        result = run("opatlas", *command, cwd=folder, env=os.environ | ASCII)
        assert doc in result.stdout, result.stderr
