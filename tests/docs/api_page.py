"""The manual's reference of the Python API. `make golden` writes it from the code."""

import ast
import inspect
import textwrap

import opatlas
from opatlas import model
from opatlas.catalog.support.check_model import NodeVerdict
from opatlas.catalog.support.question import Answer, Combination
from opatlas.model import facts
from opatlas.pages import blocks
from tests.helpers import ROOT

PAGE = ROOT / "docs/api.md"
OPENING = """\
<!-- `make golden` writes this page from the code: see tests/docs/api_page.py. -->

# Python API

```python
import opatlas

reference = opatlas.load("manifest:ops.yaml")
answer = opatlas.support(reference, "Scale", "CUDA", types="float16")
print(answer.status, answer.evidence)
print(opatlas.export(reference, "single", to="build").written)
```

```text
native declared
('catalog.md',)
```

`load` reads [sources](sources/index.md), here the example of a [manifest](sources/manifest.md).
It returns a `Reference`, which the other functions take. Bad input raises `OpatlasError`. Nothing
is printed: to hear of warnings, pass `report=opatlas.Report(on_warning=print)` to `load`,
`load_site` or `publish`.

A `to` is a path, a [destination](publishing.md#destinations) or an `Uploader`, such as
`GitUploader("gh-pages", push="origin")`. [Concepts](concepts.md) explains the words below, and
[Extending](extending.md) shows how to write a source, a formatter or an uploader.
"""
# These have further members, which only opatlas' own code should use.
MEMBERS = {
    "Reference": {"entries", "by_key", "by_tier", "candidates", "find"},
    "Request": {"spec", "base", "report", "path", "option", "repository", "checkout", "probe"},
    "GitUploader": {"__init__"},
}


def _source(thing):
    text = textwrap.dedent(inspect.getsource(thing))
    return text.splitlines(), ast.parse(text).body[0]


def _function(lines, node):
    """Its lines up to the end of its docstring, or else of its signature."""
    start = min(each.lineno for each in (node, *node.decorator_list))
    if ast.get_docstring(node):
        return lines[start - 1 : node.body[0].end_lineno]
    *head, last = lines[start - 1 : node.returns.end_lineno]
    return [*head, last.partition("  #")[0].removesuffix(" ...") + " ..."]


def _members(lines, node):
    """The name and the lines of each method and field of a class."""
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            if "overload" not in map(ast.unparse, member.decorator_list):
                yield member.name, ["", *_function(lines, member)]
            for line in member.body if member.name == "__init__" else ():
                if isinstance(line, ast.Assign) and node.name in (*MEMBERS, "Entries"):
                    name = getattr(line.targets[0], "attr", "")
                    _, mark, remark = lines[line.end_lineno - 1].partition("  # ")
                    yield name, [f"    {name}{mark}{remark}"]
        elif isinstance(member, ast.AnnAssign | ast.Assign):
            name = getattr(member, "target", None) or member.targets[0]
            yield name.id, lines[member.lineno - 1 : member.end_lineno]


def _class(kind):
    lines, node = _source(kind)
    found = list(_members(lines, node))
    if wanted := MEMBERS.get(kind.__name__):
        inherited = (_members(*_source(base)) for base in kind.__bases__ if base is not object)
        found = [m for of in (found, *inherited) for m in of if m[0] in wanted]
        found = list(dict(reversed(found)).items())[::-1]  # an override hides what it overrides
        assert {name for name, _ in found} == wanted, f"{kind.__name__} has changed"
    shown = [text for name, text in found if name == "__init__" or not name.startswith("_")]
    bases = [base.id for base in node.bases if getattr(base, "id", "") in ("Answer", "Exception")]
    head = f"class {node.name}({', '.join(bases)}):".replace("()", "")
    doc = (
        lines[node.body[0].lineno - 1 : node.body[0].end_lineno] if ast.get_docstring(node) else []
    )
    fields = [line for text in shown if text[0] for line in text]
    methods = [line for text in shown if not text[0] for line in text]
    body = [*doc, *([""] if doc and fields else []), *fields, *methods]
    return [head, *(body or ["    ..."])]


def _stub(thing):
    lines = _class(thing) if inspect.isclass(thing) else _function(*_source(thing))
    text = "\n".join(line.partition("  # noqa")[0] for line in lines)
    return text.replace("@cached_property", "@property")


def _entries(things):
    return "".join(f"\n### {t.__name__}\n\n```python\n{_stub(t)}\n```\n" for t in things)


def _together(things):
    return "\n```python\n" + "\n\n\n".join(map(_stub, things)) + "\n```\n"


def _subclasses(module, base):
    return [t for t in vars(module).values() if inspect.isclass(t) and base in t.__bases__]


def page():
    public = [getattr(opatlas, name) for name in opatlas.__all__]
    kinds = _subclasses(facts, facts.Fact)
    assert {fact.__name__ for fact in kinds} <= set(model.__all__)
    return "".join(
        [
            OPENING,
            "\n## Functions of `opatlas`\n",
            _entries(filter(inspect.isfunction, public)),
            "\n## Classes of `opatlas`\n",
            _entries(filter(inspect.isclass, public)),
            "\n## Parts of an answer\n\n`Answers` and `Outcome` hold these.\n",
            _together([Answer, Combination, NodeVerdict]),
            "\n## `opatlas.model`\n\nThe facts that a source reports. All are immutable. An empty "
            "value means\nthat the fact is not known, unless its comment says otherwise.\n",
            _together(kinds),
            "\n## `opatlas.pages.blocks`\n\nWhat a [page section](extending.md#page-sections) is "
            "made of.\n",
            _together(_subclasses(blocks, blocks.Node)),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
