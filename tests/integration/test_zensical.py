"""`opatlas export --format zensical` and the Markdown extension, in real Zensical builds."""

import doctest
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.docs.manual import blocks
from tests.helpers import ROOT, run, write
from tests.sites import Html, dead_links, make_site, manifest, op

pytestmark = pytest.mark.integration
MANUAL = (ROOT / "docs/zensical.md").read_text()
CONFIG = re.search(r'```toml title="zensical.toml"\n(.*?)```', MANUAL, re.DOTALL)[1]
CONFIG = CONFIG.replace('["onnx"]', '["manifest:ops.json"]\nnotes = "notes"')
EXAMPLE = next(block for block in blocks("docs/zensical.md") if block.language == "console")
COMMANDS = [line.split() for line in EXAMPLE.commands]
AWKWARD = (
    "Gives 1/6 (c) --> +/- :smile: ++ctrl++ ==x== {{ a }} `[b](op:Nope)` `[c][d]` `[e](f.md)`.\n\n"
    "$$x^2$$\n\n````\n```\n\n# one\n\t!opatlas table\n--8<-- 'x'\n"
    "[g](h.md)\n*[A]: b\n</div>\n````\n\n"
    "## Heading\n\nSee [Blur](Blur.md)."
)
OPERATORS = [
    op("Scale", AWKWARD, domain="acme", implementations=[{"device": "CPU"}]),
    op("Blur", "Smooths an image. It is slow.", domain="acme", tier="1/2 <b>*done*</b> :smile:"),
    op("__add__", "Adds.", domain="acme"),
    op("a<b> {c}", 'Is "odd": <script>x</script>.'),
]
FILES = {
    "ops.json": manifest(*OPERATORS),
    "docs/index.md": "# Home\n\nSee [](op:Scale) and [it](op:Blur#interface).\n",
    "docs/guide/use.md": "# Use\n\n!opatlas table domain=acme\n\n!opatlas interface Scale\n",
    "notes/Blur.md": "# Tip\n\nUse [](op:Scale). ![Plot](plot.png)\n\n!opatlas table name=Scale\n",
    "notes/__add__.md": "- Compare:\n\n    !opatlas table name=Scale\n",
    "notes/plot.png": b"picture",
}


def build(folder):
    for command in COMMANDS:
        result = run(*command, cwd=folder)
        assert result.returncode == 0, result.stdout + result.stderr
    return folder / "site"


def article(file):
    source = re.sub(r'<div hidden class="opatlas-search">.*?</div>', "", file.read_text())
    write(file.parent, {"article.tmp": source})
    return Html(file.with_name("article.tmp")).text.replace("¶", "").replace(" ", "")


def contents_list(file):
    side = file.read_text().partition("md-sidebar--secondary")[2].partition("<article")[0]
    return re.findall(r'href="#([^"]+)"', side)


@pytest.fixture(scope="module")
def plugin_site(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("plugin"), options={"notes": "notes"}, files=FILES)
    run("mkdocs", "build", "--strict", cwd=folder, check=True)
    return folder / "site"


@pytest.mark.parametrize("extensions", ["only ours", "all", "none"])
def test_the_reference_is_the_plugins(extensions, plugin_site, tmp_path):
    config, files = CONFIG, dict(FILES)
    if extensions == "all":
        run("zensical", "new", ".", cwd=tmp_path, check=True)
        (tmp_path / "docs/markdown.md").unlink()
        usual = (tmp_path / "zensical.toml").read_text().partition("[project.markdown_ext")
        config = f"{usual[1]}{usual[2]}\npymdownx.snippets = {{}}\n{config}"
    elif extensions == "none":
        config = config.replace("[project.markdown_extensions.opatlas]", "")
        config = config.replace("[project]", "[project]\nmarkdown_extensions = []")
        files |= {"docs/index.md": "# Home\n", "docs/guide/use.md": "# Use\n"}
    site = build(write(tmp_path, files | {"zensical.toml": config}))

    assert dead_links(site) == []
    pages = [page.relative_to(plugin_site) for page in plugin_site.rglob("index.html")]
    pages = [page for page in pages if extensions != "none" or page.parts[0] == "operators"]
    assert len(pages) >= 8
    for page in pages:
        assert article(site / page) == article(plugin_site / page), page
        assert set(Html(site / page).ids) >= set(contents_list(plugin_site / page)), page
    scale = "operators/acme/Scale/index.html"
    assert contents_list(site / scale) == contents_list(plugin_site / scale) != []
    assert "math" in Html(site / scale).tags
    assert "Gives 1/6 (c) --> +/- :smile:" in Html(site / scale).text
    assert "Blur" not in Html(site / scale).nav and "Support" in Html(site / scale).nav
    assert (site / "operators/objects.inv").read_bytes() == (
        plugin_site / "operators/objects.inv"
    ).read_bytes()
    if extensions != "none":
        entries = json.loads((site / "search.json").read_text())["items"]
        assert [entry["title"] for entry in entries if "/Scale/" in entry["location"]] == ["Scale"]
        texts = " ".join(entry["text"] for entry in entries)
        assert texts.count("Smooths an image") == 1 and "slow" not in texts


def test_the_manual_shows_what_the_commands_print(tmp_path):
    write(tmp_path, FILES | {"zensical.toml": CONFIG})
    screen = ""
    for command in COMMANDS:
        result = run(*command, cwd=tmp_path)
        screen += f"$ {' '.join(command)}\n{result.stderr}{result.stdout}"
    assert doctest.OutputChecker().check_output(EXAMPLE.text, screen, doctest.ELLIPSIS), screen


def test_a_directive_follows_the_sources_although_zensical_caches_its_page(tmp_path):
    build(write(tmp_path, FILES | {"zensical.toml": CONFIG}))
    write(tmp_path, {"ops.json": manifest(*OPERATORS, op("Sharpen", domain="acme"))})
    assert "Sharpen" in Html(build(tmp_path) / "guide/use/index.html").text


def test_a_wrong_name_warns_and_fails_a_strict_build(tmp_path):
    write(tmp_path, FILES | {"zensical.toml": CONFIG, "docs/index.md": "See [it](op:Scal).\n"})
    assert "opatlas export --format zensical" in run("zensical", "build", cwd=tmp_path).stderr
    run(*COMMANDS[0], cwd=tmp_path, check=True)
    result = run("zensical", "build", cwd=tmp_path)
    assert result.returncode == 0 and "Did you mean Scale?" in result.stderr
    result = run("zensical", "build", "--clean", "--strict", cwd=tmp_path)
    assert result.returncode != 0 and "Did you mean Scale?" in result.stderr


@contextmanager
def running(program, *arguments, **options):
    with subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments], **options
    ) as process:
        try:
            yield
        finally:
            process.kill()


def wait_for(text, read):
    for _ in range(300):
        try:
            if text in read():
                return
        except OSError:
            pass
        time.sleep(0.2)
    pytest.fail(f"{text} did not appear")


def test_watching_beside_zensical_serve(tmp_path):
    write(tmp_path, FILES | {"zensical.toml": CONFIG})
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def served(path):
        return lambda: urlopen(f"http://{address}/{path}", timeout=10).read().decode()

    with ExitStack() as stack:
        stack.enter_context(running(*COMMANDS[0], "--watch", cwd=tmp_path))
        wait_for("Adds", (tmp_path / "docs/operators/index.md").read_text)
        stack.enter_context(running("zensical", "serve", "-a", address, cwd=tmp_path))
        wait_for("Smooths", served("guide/use/"))
        write(tmp_path, {"notes/Blur.md": "Needs a GPU."})
        wait_for("Needs a GPU", served("operators/acme/Blur/"))
        write(tmp_path, {"ops.json": "{broken"})
        time.sleep(0.5)
        write(tmp_path, {"ops.json": manifest(*OPERATORS, op("Sharpen", domain="acme"))})
        wait_for("Sharpen", served("operators/acme/Sharpen/"))
        wait_for("Sharpen", served("guide/use/"))
        write(tmp_path, {"zensical.toml": CONFIG.replace("notes =", 'title = "Ops"\nnotes =')})
        wait_for("# Ops", (tmp_path / "docs/operators/index.md").read_text)


def test_watching_keeps_the_pages_of_a_file_that_no_longer_parses(tmp_path):
    head = "from opatlas import Registry\nops = Registry('ops')\n"
    blur = head + "@ops.register\ndef blur(x): ...\n"
    write(tmp_path, FILES | {"zensical.toml": CONFIG.replace('json"]', 'json", "python:lib"]')})
    write(tmp_path, {"lib/a.py": blur})
    page, log = tmp_path / "docs/operators/ops/blur.md", tmp_path / "log"
    with log.open("w") as errors, running(*COMMANDS[0], "--watch", cwd=tmp_path, stderr=errors):
        wait_for("Watching", log.read_text)
        write(tmp_path, {"lib/a.py": blur + "def (", "lib/b.py": blur.replace("blur", "crop")})
        wait_for("crop", page.with_name("crop.md").read_text)
        assert "lib/a.py" in log.read_text()
        assert page.is_file()
        write(tmp_path, {"lib/a.py": blur.replace("blur", "sharpen")})
        wait_for("sharpen", page.with_name("sharpen.md").read_text)
        wait_for("gone", lambda: "" if page.exists() else "gone")


def test_properdocs_gets_the_same_search_entries(plugin_site, tmp_path):
    make_site(tmp_path, options={"notes": "notes"}, files=FILES)
    run("properdocs", "build", "--strict", cwd=tmp_path, check=True)
    ours, theirs = (
        json.loads((site / "search/search_index.json").read_text())["docs"]
        for site in (plugin_site, tmp_path / "site")
    )
    assert ours == theirs
    assert [entry["title"] for entry in theirs if "/Scale/" in entry["location"]] == ["Scale"]
