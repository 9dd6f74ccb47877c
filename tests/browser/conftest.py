"""Sites of the real ONNX operators and a few awkward ones, each built when first asked for."""

import os
import subprocess
from functools import cache

import pytest

from opatlas.formatters.zensical import not_in_nav
from tests.browser.chromium import chromium, serving
from tests.helpers import run
from tests.sites import make_site, manifest, op

PALETTE = [
    {"media": "(prefers-color-scheme: light)", "scheme": "default"},
    {"media": "(prefers-color-scheme: dark)", "scheme": "slate"},
]
MATERIAL = {"name": "material", "font": False, "palette": PALETTE}
FEW = ["Conv*", "Loop", "LSTM", "Add", "Greater*", "Attention", "acme:*"]
LONG_NAME = "Fused" + "ScaledMaskedSoftmax" * 4
HOSTILE = "<img src=x onerror=alert(1)>"
ACME = [
    op("GT", "Compares two tensors, and is true where the first is greater than the second."),
    {
        "name": "Blur",
        "schemas": [{"doc": "Smooths an image."}, {"overload": "rows"}],
        "aliases": ["acme.filters.soften"],
        "implementations": [
            {"device": "NPU", "location": {"path": "blur.cc", "url": "https://example.org/blur.cc"}}
        ],
        "observations": [
            {"device": "CPU", "outcome": "refused", "overload": overload}
            for overload in ("", "rows")
        ]
        + [{"device": "NPU", "outcome": "refused", "overload": "rows", "message": HOSTILE}],
    },
    op("SOFT_PLUS", aliases=["acme.nn.functional.smooth"]),
    op("BlurRows", "Smooths an image.", tier="Contrib", implementations=[{"device": "NPU"}]),
    op("ABlur", "Smooths an image.", tier="Experimental"),
    op("Blu", "Tints an image.", tier="Experimental", implementations=[{"composite": True}]),
    op(
        LONG_NAME,
        f"Is wide.\n\n$${' + '.join(['x^2'] * 60)}$$\n\n{'w' * 200}\n\n```\n{'wide ' * 60}\n```\n\n"
        f"{'| heading ' * 20}|\n{'|---' * 20}|\n{'| cell ' * 20}|\n",
        path=f"{'folder/' * 12}{LONG_NAME}.cc",
        attributes=[{"name": LONG_NAME, "type": "int", "description": "Is long. " * 90 + "Ends."}],
        implementations=[{"device": "NPU", "symbol": f"acme::Op<{'Functor<float>, ' * 20}Last>"}],
    ),
]
DEVICES = ["CPU", *(f"Device{letter}" for letter in "ABCDEFGHIJKLMN")]


def release(version, *types):
    """A release with fifteen devices. `types` are those in which the CPU runs Neg."""

    def typed(name, kernels, **more):
        constraints = [{"name": "T", "types": ["float32", "int8", "int16", "seq(int8)"]}]
        found = [{"device": device, "types": {"T": of}} for device, of in kernels.items()]
        return op(name, type_constraints=constraints, implementations=found, **more)

    def ran(device, **more):
        return {"device": device, "outcome": "ran", "types": {"T": "float32"}, **more}

    calls = [
        ran("CPU", comparison={"result": "agrees"}),
        ran("DeviceA", comparison={"result": "differs"}),
        ran("DeviceB"),
        ran("DeviceC", stage="convert"),
    ]
    everywhere = dict.fromkeys(DEVICES, ("float32",))
    return manifest(
        typed("Neg", everywhere | {"CPU": types}),
        typed("Checked", everywhere, observations=calls),
        *(typed(f"Plain{number}", everywhere) for number in range(40)),
        inspected=[{"framework": "acme", "version": version, "devices": DEVICES}],
    )


RELEASES = {
    "1.0.0.json": release("1.0.0", "float32"),
    "1.1.0.json": release("1.1.0", "float32", "int8"),
    "1.4.0.json": release("1.4.0", "float32", "int8", "int16"),
}


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """axe-core, and the script that Material's offline search otherwise loads from a CDN."""
    folder = tmp_path_factory.mktemp("npm")
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, "axe-core@4", "iframe-worker@1"], check=True)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def sites(tmp_path_factory, node_modules):
    """The address of a site's operators, by the site's name."""
    root = tmp_path_factory.mktemp("sites")
    environment = os.environ | {"XDG_CACHE_HOME": str(root), "XDG_CONFIG_HOME": str(root)}
    snapshot = root / "onnx.opatlas"
    collected = run(
        "opatlas", "collect", "-s", "onnx", "-s", "onnxruntime", "-o", snapshot, env=environment
    )
    assert collected.returncode == 0, collected.stderr
    configs = {
        "material": {
            "theme": MATERIAL,
            "plugins": [
                "search",
                {"opatlas": {"path": "second", "sources": ["manifest:more.json"]}},
            ],
            "files": {
                "more.json": manifest(op("Gath"), op("Sumac", tier="Contrib")),
                "docs/guide.md": "# Splitting and summing\n" + "\n## Split, add, sum\n" * 30,
            },
        },
        "instant": {"theme": MATERIAL | {"features": ["navigation.instant"]}},
        "offline": {
            "theme": MATERIAL,
            "plugins": ["search", "offline"],
            "extra": {"polyfills": ["iframe-worker.js"]},
            "files": {
                "docs/iframe-worker.js": (node_modules / "iframe-worker/shim/index.js").read_bytes()
            },
        },
        "zensical": {
            "theme": MATERIAL | {"features": ["navigation.instant"]},
            "not_in_nav": not_in_nav("operators"),
            "markdown_extensions": [
                "opatlas",
                "pymdownx.smartsymbols",
                {"toc": {"permalink": True}},
            ],
            "files": {"docs/index.md": "# Home\n\nSee [](op:ai.onnx:LSTM).\n"},
        },
        "releases": {"theme": MATERIAL, "files": RELEASES},
        "mkdocs": {"theme": {"name": "mkdocs", "highlightjs": False}},
        "readthedocs": {"theme": {"name": "readthedocs", "highlightjs": False}},
    }

    @cache
    def address(name):
        url = f"{server}{name}/site/"
        options = {"sources": [str(snapshot), "manifest:ops.json"]}
        options |= {} if name == "material" else {"include": FEW}
        if name == "releases":
            options = {"sources": [f"manifest:{file}" for file in RELEASES]}
        operators = [operator | {"domain": "acme"} for operator in ACME]
        folder = make_site(root / name, operators, options=options, site_url=url, **configs[name])
        if name == "zensical":
            export = ["export", "--format", "zensical", "--to", "docs/operators"]
            run("opatlas", *export, cwd=folder, env=environment, check=True)
        builder = "zensical" if name == "zensical" else "mkdocs"
        built = run(builder, "build", "--strict", cwd=folder, env=environment)
        assert built.returncode == 0, built.stderr
        return (
            f"{(folder / 'site').as_uri()}/operators/" if name == "offline" else f"{url}operators/"
        )

    with serving(root) as server:
        yield address


@pytest.fixture
def visit(browser, sites):
    """Opens a page. Any error in its console, a failed request included, fails the test."""
    contexts, errors = [], []

    def visit(site, path="", *, width=1280, **options):
        address = sites(site)
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: line.type == "error" and errors.append(line))
        page.goto(address + (f"{path or 'index'}.html" if site == "offline" else path))
        return page

    yield visit
    found = [error if isinstance(error, str) else (error.text, error.location) for error in errors]
    for context in contexts:
        context.close()
    assert found == []
