"""The files of a new site, and the lines to add to one that exists."""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from opatlas.collect.spec import SourceSpec
from opatlas.formatters.zensical import not_in_nav
from opatlas.model import replace
from opatlas.plumbing.errors import command_line
from opatlas.plumbing.files import upload_records
from opatlas.project.site_config import find_config, has_catalogue, is_toml, load_config, read_site
from opatlas.scanning.declared.describe_group import Keys

_EXAMPLE_TEXT = """\
# A manifest lists operators by hand. Replace this example with your own.
operators:
  - name: Example
    doc: Multiplies each element by `factor`.
    inputs:
      - {name: X, type: T, description: The tensor to scale.}
    outputs:
      - {name: Y, type: T, description: The result.}
    attributes:
      - {name: factor, type: float, default: 1.0, description: The multiplier.}
    type_constraints:
      - {name: T, types: [float32, float16]}
    implementations:
      - {device: CPU, types: {T: float32}}
"""
# Signs that a folder belongs to Sphinx, Doxygen, Jekyll, mdBook or a JavaScript builder.
_OTHER_BUILDERS = ("conf.py", "*.rst", "Doxyfile*", "_config.yml", "book.toml", "package.json")
_PATH = "operators"


def example_manifest(folder: Path) -> dict[str, str]:
    names = (f"{stem}.yaml" for stem in _numbered("operators", "-example"))
    name = next(name for name in names if not os.path.lexists(folder / name))
    return {name: _EXAMPLE_TEXT}


def new_site(folder: Path, sources: list[SourceSpec], doubtful: list[Keys]) -> dict[str, str]:
    """The text of each file to write. None of them is there yet.

    The `doubtful` declarations become comments.
    """
    docs = next(name for name in _numbered("docs", "-site") if _can_hold_pages(folder / name))
    # A build empties the site's folder, so choose one that does not exist yet.
    site = next(name for name in _numbered("site", "-built") if not os.path.lexists(folder / name))
    path = _free_path(folder / docs)
    name = " ".join(folder.name.encode(errors="replace").decode().split()) or "Operators"
    lines = [f"site_name: {_quoted(name)}"]
    if docs != "docs":
        lines.append(f"docs_dir: {docs} # docs/ belongs to another tool")
    if site != "site":
        lines.append(f"site_dir: {site} # a build would empty site/")
    lines += ["theme:", "  name: material", "", "plugins:", "  - search"]
    files = {"mkdocs.yml": "\n".join([*lines, *_yaml_entry(sources, path, "  - ", doubtful), ""])}
    if not any(os.path.lexists(folder / docs / page) for page in ("index.md", "README.md")):
        files[f"{docs}/index.md"] = f"# Home\n\nSee the [operators]({path}/index.md).\n"
    return files


def existing_site(folder: Path) -> Path | None:
    """The file of a site in the folder, or in its folder of docs."""
    for place in (folder, folder / "docs", folder / "doc"):
        if file := find_config(place):
            moved = place / "zensical.toml"  # beside it, a mkdocs.yml is a leftover
            return moved if moved.is_file() and not has_catalogue(file) else file
    return None


def additions(file: Path, sources: list[SourceSpec], folder: Path) -> list[tuple[str, str]]:
    """What to do to a site's file: each instruction, and its lines. Targets start at `folder`."""
    name, inside = file.relative_to(folder).as_posix(), file.parent != folder
    if inside:
        sources = [
            replace(each, target=each.target and posixpath.normpath(f"../{each.target}"))
            for each in sources
        ]
    site = read_site(file)
    path = _free_path(file.parent / site.docs_dir)
    commands = [command_line("cd", file.parent.name)] if inside else []
    if is_toml(file):
        steps = _toml_steps(file, name, sources, path)
        pages = command_line(f"{site.docs_dir}/{path}")
        commands += [f"opatlas export --format zensical --to {pages}"]
    else:
        steps = _yaml_steps(file, name, sources, path)
    return [*steps, ("Then run:", "\n".join([*commands, f"{file.stem} serve"]))]


def _toml_steps(
    file: Path, name: str, sources: list[SourceSpec], path: str
) -> list[tuple[str, str]]:
    config, steps = load_config(file), []
    entries = ", ".join(_written(source, " = ") for source in sources)
    lines = ["[project.plugins.opatlas]", f"sources = [{entries}]"]
    if path != _PATH:
        lines.append(f"path = {_quoted(path)}")
    if isinstance(config.get("plugins"), list):
        options = ", ".join(lines[1:])
        steps.append(("Add this to `plugins`:", f"{{ opatlas = {{ {options} }} }},"))
        lines = []
    # Naming one extension would switch off Zensical's default ones.
    if isinstance(config.get("markdown_extensions"), dict):
        lines += ["", "[project.markdown_extensions.opatlas]"]
    if lines:
        steps.append((f"Add this to the end of {name}:", "\n".join(lines)))
    if config.get("nav"):
        steps.append(("Add this to `nav`:", f'{{ Operators = "{path}/index.md" }},'))
    elif read_site(file).lists_every_page:
        steps.append(("Add this under [project]:", f"not_in_nav = {_quoted(not_in_nav(path))}"))
    return steps


def _yaml_steps(
    file: Path, name: str, sources: list[SourceSpec], path: str
) -> list[tuple[str, str]]:
    """The lines are indented as the file is, so that they can be pasted."""
    config, text = load_config(file), file.read_text(encoding="utf-8")
    plugins, steps = config.get("plugins"), []
    if plugins is None:  # naming one plugin switches off the default one
        lines = ["plugins:", "  - search", *_yaml_entry(sources, path, "  - ")]
        steps.append((f"Add this to {name}:", "\n".join(lines)))
    else:
        start = _item_start(text, "plugins", "  " if isinstance(plugins, dict) else "  - ")
        options = [f"sources: [{', '.join(map(_written, sources))}]"]
        if path != _PATH:
            options.append(f"path: {path}")
        lines = _yaml_entry(sources, path, start)
        in_brackets = f"opatlas: {{{', '.join(options)}}},"
        steps.append(
            (f"Add this to `plugins` in {name}:", "\n".join(lines) if start else in_brackets)
        )
    if config.get("nav"):
        start = _item_start(text, "nav", "  - ")
        steps.append(("Add this to `nav`:", f"{start}Operators: {path}/{'' if start else ','}"))
    return steps


def _item_start(text: str, key: str, usual: str) -> str:
    """Return the indent and dash of a top-level key's items; empty if they are in brackets."""
    text = re.sub(r"#.*", "", text)
    if re.search(rf"(?m)^{key}:\s*[\[{{]", text):
        return ""
    found = re.search(rf"(?m)^{key}:\s*\n( *- +| +)\S", text)
    return found[1] if found else usual


def _yaml_entry(
    sources: list[SourceSpec], path: str, start: str, doubtful: Sequence[Keys] = ()
) -> list[str]:
    indent = " " * (len(start) + 2)
    options = [f"path: {path}"] if path != _PATH else []
    declared = [keys for source in sources for keys in source.options.get("registries", ())]
    options.append("sources:")
    if declared or doubtful:
        target = next((source.target for source in sources if source.kind == "declared"), ".")
        block = ["- kind: declared", f"  target: {_quoted(target)}", "  registries:"]
        block += (f"    - {_mapping(keys)}" for keys in declared)
        options += (f"  {line}" if declared else f"  # {line}" for line in block)
        comment = "      # - {}" if declared else "  #     - {}"
        options += (comment.format(_mapping(keys)) for keys in doubtful)
    options += (f"  - {_written(source)}" for source in sources if source.kind != "declared")
    return [f"{start}opatlas:", *(indent + line for line in options)]


def _written(source: SourceSpec, sign: str = ": ") -> str:
    """An entry of `sources` in YAML, or with the sign ` = ` in TOML."""
    if not source.options:
        return _quoted(str(source))
    fields = {"kind": source.kind, "target": source.target, **source.options}
    return _mapping(fields, sign)


def _mapping(value: object, sign: str = ": ") -> str:
    if isinstance(value, list):
        return f"[{', '.join(_mapping(item, sign) for item in value)}]"
    if not isinstance(value, dict):
        return _quoted(value)
    return "{" + ", ".join(key + sign + _mapping(item, sign) for key, item in value.items()) + "}"


def _quoted(value: object) -> str:
    """JSON's strings and lists are those of YAML and TOML too."""
    return json.dumps(value, ensure_ascii=False)


def _numbered(stem: str, suffix: str) -> Iterator[str]:
    """Names to try in turn: `docs`, `docs-site`, `docs-site-2` and so on."""
    yield stem
    yield stem + suffix
    yield from (f"{stem}{suffix}-{number}" for number in count(2))


def _can_hold_pages(docs: Path) -> bool:
    signs = (found for pattern in _OTHER_BUILDERS for found in docs.rglob(pattern))
    return not os.path.lexists(docs) or (docs.is_dir() and not any(signs))


def _free_path(docs: Path) -> str:
    """A folder of the site that holds none of the owner's pages."""

    def is_free(path: str) -> bool:
        taken = os.path.lexists(docs / path) or os.path.lexists(docs / f"{path}.md")
        return not taken or bool(upload_records(docs / path))

    return next(filter(is_free, _numbered(_PATH, "-reference")))
