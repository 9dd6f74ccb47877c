"""What is hidden reaches no output, and changes no verdict."""

import zlib

import pytest

import opatlas as package
from opatlas.catalog.settings import Settings, Tier
from opatlas.catalog.support import Support, Use
from opatlas.model import (
    Call,
    Catalog,
    Comparison,
    Expansion,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Opset,
    Parameter,
    Schema,
    TypeConstraint,
    Unread,
    replace,
)
from opatlas.plumbing.extensions import installed
from opatlas.snapshot.codec import write_snapshot
from tests.catalogues import cases_of
from tests.cli.running import opatlas
from tests.helpers import git, write
from tests.sites import build, contents, make_site

MARK = "hush"


def operator(name, *types, domain="acme", calls=(), device="CPU", doc="Scales a tile.", **more):
    body = tuple(Call(callee, "acme", ("T",), ("T",)) for callee in calls)
    schema = Schema(
        version=1,
        doc=doc,
        inputs=(Parameter("X", "T"),),
        outputs=(Parameter("Y", "T"),),
        type_constraints=(TypeConstraint("T", ("float16", "float32")),),
        expansions=(Expansion(1, {"T": ("float16", "float32")}, body),) if body else (),
    )
    kernel = Implementation(device, symbol=name, types={"T": types}, types_known=True)
    return Operator(name, domain, "", (schema,), (kernel,) if types else (), **more)


def catalog(*more):
    """Each way of hiding an operator hides one, and every field that can name one does."""
    hidden = [
        operator(f"Scale{MARK}Excluded", calls=[f"Scale{MARK}Draft"], doc=MARK),
        operator(f"Scale{MARK}Draft", "float32", doc=MARK),
        operator(f"Scale{MARK}Page", "float32", device=f"{MARK}PU", aliases=(f"lib.{MARK}ed",)),
        operator("Scale", "float32", domain=f"{MARK}.lab", doc=MARK),
    ]
    first = hidden[0]
    seen = Observation(
        "CPU", "ran", {"T": "float32"}, message=f"in {first.name}", calls=(first.qualified_name,)
    )
    by_alias = replace(seen, types={"T": "float16"}, outcome="refused", calls=(f"{MARK}.lab:New",))
    by_alias = replace(
        by_alias,
        message=f"see lib.{MARK}ed",
        cases=cases_of(f"mode={first.name}, with {first.name}"),
    )
    seen = replace(
        seen,
        detail=f"like {first.name}",
        sample=first.name,
        comparison=Comparison("differs", first.name, False, *[first.name] * 4, by_alias.cases),
    )
    calls = seen, by_alias
    scale = operator("Scale", "float16", "float32", observations=calls, conflicts=(first.name,))
    facts = {"Its name now means": (first.name,), "Documentation of": (f"lib.{MARK}ed",)}
    shown = [
        operator("Fused", calls=["Scale", first.name]),
        replace(scale, schemas=(replace(scale.schemas[0], facts=facts),)),
    ]
    operators = (*shown, *hidden, *more)
    copies = {op.name: (1,) for op in operators if op.domain == "acme"}
    inspected = (
        Inspection(
            "acme",
            devices=("CPU",),
            domains=("acme", f"{MARK}.lab"),
            opsets=(Opset("acme", 1, copies), Opset(f"{MARK}.lab", 1)),
            evidence="registered",
            options={"skip": first.name},
        ),
        Inspection(
            "tree",
            devices=("CUDA",),
            domains=("acme",),
            only=tuple(op.qualified_name for op in operators),
            unread=(
                Unread(f"csrc/{first.name.lower()}_kernel.cu could not be read"),
                Unread(f"{MARK}GoneExcluded.cu could not be read", file=f"{first.name}.cu"),
                Unread("a macro was not found", (first.name, "Scale")),
            ),
        ),
    )
    return Catalog(operators, inspected)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    gone = [operator(f"{MARK}GoneExcluded"), operator(f"{MARK}GonePage"), operator("Retired")]
    old = catalog(*gone)
    old = replace(old, operators=tuple(op for op in old.operators if "Draft" not in op.name))
    write_snapshot(old, folder / "old.opatlas")
    write_snapshot(catalog(operator("FUSED", doc=MARK)), folder / "new.opatlas")
    notes = {
        "notes/acme/Scale.md": (
            f"---\n# {MARK}\nticket: {MARK}\n---\nPrefer tiles. <!-- {MARK} ![](a.svg) -->\n\n"
            f"[//]: # ({MARK})\n\n![](shown.svg) <!-- [](op:Scale{MARK}Page) -->\n"
        ),
        "notes/Fused.md": f"ticket: {MARK}\n\nFuse early.\n",
        "notes/acme/a.svg": MARK,
        "notes/acme/shown.svg": "<svg/>",
        "notes/acme/FUSED.md": MARK,
        f"notes/Scale{MARK}Draft.md": f"{MARK} ![](b.svg)",
        "notes/b.svg": MARK,
    }
    options = {
        "sources": ["new.opatlas"],
        "baseline": "old.opatlas",
        "notes": "notes",
        "include": ["acme:*"],
        "exclude": ["*Excluded"],
    }
    return make_site(
        folder,
        options=options,
        files=notes,
        exclude_docs="*Page.md\nFUSED*",
        draft_docs=f"/operators/acme/Scale{MARK}Draft.md",
    )


@pytest.mark.parametrize("output", ["site", "terminal", *sorted(installed("formatter"))])
def test_no_output_holds_what_is_hidden(site, tmp_path, output):
    if output == "site":
        files = contents(build(site, strict=False))
        inventory = files["operators/objects.inv"].split(b"\n", 4)[4]
        files["operators/objects.inv"] = zlib.decompress(inventory)
        assert b"Retired" in files["operators/changes/index.html"]
    elif output == "terminal":
        lines = ["list", "show Fused", "show Scale", "support Fused"]
        lines += ["support Fused --device CPU --type float16", "show ScaleExcluded", "list x"]
        results = {line: opatlas(line, site) for line in lines}
        files = {line: (result.out + result.err).encode() for line, result in results.items()}
    else:
        assert opatlas(f"export --format {output} --to {tmp_path}", site).status == 0
        files = contents(tmp_path)
    texts = {path: path.encode() + content for path, content in files.items()}
    assert any(b"Fused" in text for text in texts.values())
    assert [path for path, text in texts.items() if MARK.encode() in text.lower()] == []


@pytest.mark.parametrize(("kind", "status"), [("float32", "function"), ("float16", "no-kernel")])
def test_a_function_is_judged_by_the_hidden_operators_that_it_calls(site, kind, status):
    reference = package.load_site(site / "mkdocs.yml")
    use = Use(Call("Fused", "acme", (kind,), (kind,)), 1)
    assert reference.support.judge(use, "CPU").status == status
    assert Support(catalog()).judge(use, "CPU").status == status
    assert f": {status}" in opatlas(f"support Fused --device CPU --type {kind}", site).out


def test_exported_json_does_not_deny_a_function_whose_body_is_hidden(site, tmp_path):
    package.export(package.load_site(site / "mkdocs.yml"), "json", tmp_path)
    support = package.load(f"manifest:{tmp_path}/catalog.json").support
    use = Use(Call("Fused", "acme", ("float32",), ("float32",)), 1)
    assert support.judge(use, "CPU").status == "unknown"


def warnings(baseline=None, **options):
    ops = Catalog((operator("Scale"), operator("Shift")))
    return package.Reference(ops, Settings((), **options), baseline=baseline).report.warnings


def test_each_pattern_that_matches_nothing_warns():
    tier = Tier("Core", paths=("csrc/*",), domains=("acme", "emca"), names=("S*", "T*"))
    found = warnings(include=("S*", "Z*"), exclude=("Shift", "Scael"), priority=(tier,))
    assert [text.split("`")[1] for text in found] == ["Z*", "Scael", "T*", "emca", "csrc/*"]
    assert "of `exclude` matches no operator. Did you mean Scale?" in found[1]


@pytest.mark.parametrize("spelling", ["scale", "ACME::Scale", "acme.Scale", "torch.ops.acme.Scale"])
def test_exclude_takes_any_spelling_of_a_name(spelling):
    ops = Catalog((operator("Scale"), operator("Shift")))
    reference = package.Reference(ops, Settings((), exclude=(spelling,)))
    assert (list(reference.by_key), reference.report.warnings) == ([("acme", "Shift")], [])


def test_a_pattern_may_hide_an_operator_of_the_baseline_alone():
    assert warnings(Catalog((operator("Old"),)), exclude=("Old",)) == []


def test_the_sites_options_are_inherited_and_checked(tmp_path):
    make_site(tmp_path, [{"name": "A"}, {"name": "B"}], INHERIT="base.yml")
    write(tmp_path, {"base.yml": "exclude_docs: |\n  operators/*\n  !A.md\n"})
    assert opatlas("list", tmp_path).out.split()[-2:] == ["(1)", "A"]
    write(tmp_path, {"base.yml": "exclude_docs: [B.md]"})
    assert "`exclude_docs` is not text" in opatlas("list", tmp_path).err


@pytest.mark.parametrize("url", ["https://example.invalid/k", "https://example.invalid/k/"])
def test_llms_txt_links_from_the_sites_address(tmp_path, url):
    opatlas("export --format llms --to out", make_site(tmp_path, [{"name": "A"}], site_url=url))
    assert "(https://example.invalid/k/llms/A.md)" in (tmp_path / "out/llms.txt").read_text()


def test_hiding_the_namesake_of_a_setting_changes_no_verdict():
    calls = (
        Observation("CPU", "refused", {"T": "float16"}, cases=cases_of("mode=pad (default)")),
        Observation("CPU", "ran", {"T": "float16"}, cases=cases_of("mode=edge")),
    )
    whole = Catalog((operator("Scale", "float16", observations=calls), operator("Pad")))
    for hidden in ((), ("Pad",)):
        reference = package.Reference(whole, Settings((), exclude=hidden))
        answer = package.support(reference, "Scale", "CPU", types="float16")
        assert answer.status == "no-kernel"


def test_check_lists_only_what_is_published(tmp_path):
    write_snapshot(Catalog((operator("Scale"), operator(MARK, doc=""))), tmp_path / "a.opatlas")
    make_site(tmp_path, options={"sources": ["a.opatlas"]}, exclude_docs=f"{MARK}.md")
    assert opatlas("check --min-documented 100", tmp_path).status == 0


@pytest.mark.parametrize("how", ["ignored", "linked"])
def test_a_file_that_the_repository_lacks_is_named_to_the_owner_alone(tmp_path, how):
    def kernels(*names):
        calls = "".join(f'm.impl("{name}", &f);' for name in names)
        return f"TORCH_LIBRARY_IMPL(acme, CUDA, m) {{ {calls} }}"

    schemas = "".join(f'm.def("{name}(Tensor x) -> Tensor");' for name in ("scale", "shift"))
    files = {"csrc/ops.cpp": f"TORCH_LIBRARY(acme, m) {{ {schemas} }}\n{kernels('scale')}"}
    files[".gitignore"] = f"{MARK}*" if how == "ignored" else ""
    folder = make_site(tmp_path / "project", options={"sources": ["cpp:csrc"]}, files=files)
    git(folder, "init")
    private = folder / "csrc" / MARK
    if how == "linked":
        private.symlink_to(write(tmp_path, {"other/README": ""}) / "other")
    write(private, {"a.cu": kernels("shift", MARK), "b.cu": 'REGISTER_KERNEL("shift", &f)'})
    (private / "c.cu").symlink_to("nowhere")

    answer = opatlas("support shift --device CUDA", folder)
    assert "unknown" in answer.out and f"{MARK}/a.cu" in answer.err
    assert opatlas("export --format json --to out", folder).status == 0
    published = contents(build(folder)) | contents(folder / "out")
    assert b"may register a kernel" in published["operators/index.html"]
    assert [path for path, text in published.items() if MARK.encode() in text] == []


@pytest.mark.parametrize(
    ("note", "fault"),
    [
        (f"---\nticket: {MARK}\n\nText\n", "1: the front matter has no end"),
        ("\n---\n# remark\nowner: me\nticket: [7\n---\nText", "5: the front matter is not valid"),
        ("---\nCUDA: slow. Reason: tiles.\n\n---\nText", "2: the front matter is not valid"),
    ],
)
def test_broken_front_matter_is_an_error_that_names_its_line(tmp_path, note, fault):
    make_site(tmp_path, [{"name": "A"}], options={"notes": "notes"}, files={"notes/A.md": note})
    result = opatlas("export --format markdown --to out", tmp_path)
    assert result.status and f"notes/A.md:{fault}" in result.err
    assert not (tmp_path / "out").exists()


def published(folder, operators, tiers=(), **options):
    write_snapshot(Catalog(tuple(operators), tiers=tiers), folder / "ops.opatlas")
    return package.load(str(folder / "ops.opatlas"), **options)


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("fused", ["fusion", "scale"]),
        ("torch.ops.acme.fus*", ["fusion", "scale"]),
        ("torch.ops.other.fus*", ["fused", "fused_v2", "scale"]),
    ],
)
def test_a_pattern_hides_all_that_it_spells(tmp_path, pattern, left):
    renewed = operator("fused_v2", aliases=("fused",))
    listed = operator("fused"), renewed, operator("fusion", domain="other"), operator("scale")
    reference = published(tmp_path, listed, exclude=[pattern])
    assert [entry.operator.name for entry in reference.entries] == left


def test_a_tier_is_hidden_with_its_last_operator(tmp_path):
    listed = operator("scale"), replace(operator("next"), tier=MARK)
    reference = published(tmp_path, listed, ("Core", MARK, "Spare"), exclude=["next"])
    assert reference.tiers == ("Core", "Spare")
