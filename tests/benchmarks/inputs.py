"""The catalogues that are measured, and a site over each for us and for each peer."""

import random
import shutil
import subprocess
from functools import cache

import yaml

from tests import corpus
from tests.helpers import run, write
from tests.sites import manifest

LIVE = {
    "onnx": ["onnx", "onnxruntime"],
    "tensorflow": ["tensorflow"],
    "paddle": ["paddle"],
    "torch": ["torch", "native-functions:{native_functions}"],
}
INPUTS = [*LIVE, "providers", "measured", "releases", "atlas", "2000", "20000"]
RELEASES = [f"--release=1.{minor}" for minor in range(15, 33)]
SITE = {
    "site_name": "Benchmark",
    "site_url": "http://127.0.0.1/",
    "nav": ["index.md", "operators/index.md"],
}


class Inputs:
    def __init__(self, options):
        self.folder, self.python, self.names = options.folder, options.frameworks, options.inputs
        self.tree, self._atlas = options.tree, options.atlas
        if not self._atlas:  # measuring it takes too long to do here
            self.names = [name for name in self.names if name != "atlas"]
        self.snapshot = cache(self._snapshot)
        self.sites = cache(self._sites)
        shutil.rmtree(self.folder / "sites", ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)

    def native_functions(self):
        where = [self.python, "-c", "import torchgen; print(torchgen.__path__[0], end='')"]
        folder = subprocess.check_output(where, text=True)
        return f"{folder}/packaged/ATen/native/native_functions.yaml"

    def _snapshot(self, name):
        file = self.folder / f"{name}.opatlas"
        if name not in ("measured", "releases"):  # these resume from what the file holds
            file.unlink(missing_ok=True)
        run("opatlas", *self._command(name), "-o", file, cwd=self.folder, check=True)
        return file

    def _command(self, name):
        python = [] if name in ("onnx", "providers") else ["--python", self.python]
        if name == "measured":
            return "measure", "-s", "torch", "--device", "CPU", *python
        if name == "releases":
            return "collect", "-s", "onnx", "-s", "onnxruntime", *RELEASES
        if name in LIVE:
            sources = [s.format(native_functions=self.native_functions()) for s in LIVE[name]]
        elif name == "providers":
            sources = ["onnx", f"cpp:{corpus.debian_source('trixie', 'onnxruntime', '1.21.0')}"]
        elif name == "atlas":
            sources = self._atlas
        else:
            write(self.folder, {f"{name}.json": invented(int(name))})
            sources = [f"manifest:{name}.json"]
        return "collect", *python, *(word for source in sources for word in ("-s", source))

    def _sites(self, name):
        """Peers build our Markdown export, with operators out of the nav and no extension added."""
        snapshot = self.snapshot(name)
        material = {"theme": {"name": "material", "font": False}}
        peer = {"plugins": ["search"], "markdown_extensions": ["tables"]}
        configs = {
            "opatlas": material
            | {"plugins": ["search", {"opatlas": {"sources": [str(snapshot)]}}]},
            "MkDocs": material | peer | {"not_in_nav": "operators/**"},
            "Zensical": {"theme": {"font": False}} | peer,
        }
        sites = {}
        for builder, config in configs.items():
            files = {"mkdocs.yml": yaml.safe_dump(SITE | config), "docs/index.md": "# Home\n"}
            sites[builder] = write(self.folder / "sites" / name / builder, files)
        export = ["export", "-s", snapshot, "--format", "markdown", "--to", "docs/operators"]
        run("opatlas", *export, cwd=sites["MkDocs"], check=True)
        shutil.copytree(sites["MkDocs"] / "docs/operators", sites["Zensical"] / "docs/operators")
        return sites


def invented(count):
    """A manifest in which no two texts are alike, so that nothing gains from repetition."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(1, 4))) for _ in range(30_000)]
    types = ["float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"]

    def sentence():
        chosen = chance.choices(words, k=chance.randint(6, 16))
        if chance.random() < 0.4:
            chosen[2] = f"`{chosen[2]}`"
        return f"{' '.join(chosen).capitalize()}."

    def described(kind, many):
        names = chance.sample(words, many)
        return [{"name": name, "type": kind, "description": sentence()} for name in names]

    def operator(number):
        name = "".join(word.title() for word in chance.sample(words, 2)) + str(number)
        return {
            "name": name,
            "domain": f"domain{number % 5}",
            "tier": ("Core", "Extended", "Contrib")[number % 3],
            "doc": f"{sentence()}\n\n{sentence()} {sentence()}\n\n- {sentence()}\n- {sentence()}",
            "location": {"path": f"ops/{name}.cc", "line": 1, "url": f"https://a.test/{name}.cc"},
            "inputs": described("T", chance.randint(1, 4)),
            "attributes": described("int", chance.randint(0, 4)),
            "outputs": described("T", 1),
            "type_constraints": [{"name": "T", "types": types}],
            "implementations": [
                {
                    "device": device,
                    "symbol": f"{name}{device}",
                    "types": {"T": chance.sample(types, 4)},
                }
                for device in ("CPU", "CUDA")
            ],
        }

    seen = {"framework": "invented", "version": "1", "devices": ["CPU", "CUDA"]}
    return manifest(*map(operator, range(count)), inspected=[seen])
