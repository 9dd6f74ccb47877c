"""Reading our options from `mkdocs.yml` or `zensical.toml`, without loading a theme or a plugin."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import yaml
from yaml_env_tag import construct_env_tag

from opatlas.catalog.settings import Settings, Site
from opatlas.plumbing.documents import unseen_cause
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import MEGABYTE, read_text, shown
from opatlas.project.options import parse_settings

SIZE_LIMIT = 4 * MEGABYTE
DEPTH_LIMIT = 100
FILE_NAMES = ("zensical.toml", "mkdocs.yml", "mkdocs.yaml", "properdocs.yml", "properdocs.yaml")


class _Tagged:
    """A value such as `!!python/name:...`, which only a build can make."""


class _Loader(yaml.CSafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Drop the repeats that merge keys make, which could otherwise double at every level."""
        super().flatten_mapping(node)
        node.value = list({id(key): (key, value) for key, value in node.value}.values())


_Loader.add_constructor("!ENV", construct_env_tag)
_Loader.add_multi_constructor("", lambda loader, tag, node: _Tagged())


def find_config(folder: Path) -> Path | None:
    """Find a site's configuration file. Among several, prefer the first that has our options."""
    files = [folder / name for name in FILE_NAMES if (folder / name).is_file()]
    return next((file for file in files[:-1] if has_catalogue(file)), files[-1] if files else None)


def has_catalogue(file: Path) -> bool:
    return bool(_instances(load_config(file).get("plugins"), shown(file)))


def hides_operators(file: Path) -> bool:
    catalogues = _instances(load_config(file).get("plugins"), shown(file))
    has_patterns = any(options.get("include") or options.get("exclude") for options in catalogues)
    return has_patterns or bool(catalogues and read_site(file).left_out)


def catalogue_paths(file: Path) -> list[str]:
    return [_path(options) for options in _catalogues(file)]


def read_settings(file: Path, catalog: str | None = None, **overrides: Any) -> Settings:
    """The settings of the only catalogue in a site, or of the one whose `path` is `catalog`."""
    where = shown(file)
    instances = _catalogues(file)
    paths = list(map(_path, instances))
    if catalog is not None:
        pairs = zip(instances, paths, strict=True)
        instances = [options for options, path in pairs if path == _folder(catalog)]
    # A catalogue that is switched off for the build can still be worked on.
    instances = [options for options in instances if options.get("enabled", True)] or instances
    if len(instances) != 1:
        problem = "several catalogues" if instances else f"no catalogue with the path `{catalog}`"
        choices = ", ".join(path or "." for path in paths)
        raise OpatlasError(f"{where} has {problem}. Choose one with --catalog: {choices}.")
    options = {key: value for key, value in instances[0].items() if key != "enabled"}
    return parse_settings(options | overrides, where)


def read_site(file: Path) -> Site:
    """Read a site's options as `mkdocs build` would, so drafts are left out."""
    config = load_config(file)
    left_out = []
    for option in ("exclude_docs", "draft_docs"):
        if (patterns := config.get(option)) is None:
            continue
        from pathspec import GitIgnoreSpec  # most sites need not import it

        try:
            left_out.append(GitIgnoreSpec.from_lines(patterns.splitlines()).match_file)
        except (AttributeError, ValueError):
            raise OpatlasError(
                f"{shown(file)}: `{option}` is not text with a pattern on each line, as in "
                f"a .gitignore file. Write `{option}: |`, and indent the patterns under it."
            ) from None
    texts = {key: value for key, value in config.items() if isinstance(value, str)}
    nav_plugins = {"awesome-nav", "literate-nav"} & _named(config.get("plugins")).keys()
    extensions = config.get("markdown_extensions", _Tagged())
    return Site(
        texts.get("site_name", ""),
        texts.get("site_url", ""),
        tuple(left_out),
        repository=texts.get("repo_url", ""),
        docs_dir=texts.get("docs_dir", "docs"),
        site_dir=texts.get("site_dir", "site"),
        use_directory_urls=config.get("use_directory_urls") is not False,
        lists_every_page=not (config.get("nav") or config.get("not_in_nav") or nav_plugins),
        extensions=None if isinstance(extensions, _Tagged) else _named(extensions),
    )


def _named(entries: object) -> dict[str, dict[str, Any]]:
    """The options of each plugin or Markdown extension, from a list or a mapping."""
    found: dict[str, dict[str, Any]] = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        for name, options in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            name = name.removeprefix("markdown.extensions.") if isinstance(name, str) else ""
            found[name] = options if isinstance(options, dict) else {}
    return found


def _catalogues(file: Path) -> list[dict[str, Any]]:
    if instances := _instances(load_config(file).get("plugins"), shown(file)):
        return instances
    ours = "[project.plugins.opatlas]" if is_toml(file) else "`opatlas` under `plugins`"
    raise OpatlasError(f"{shown(file)} has no {ours}. Add it, or name a source with -s.")


def is_toml(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def _path(options: dict[str, Any]) -> str:
    return _folder(options.get("path", Settings(()).path))


def _folder(path: object) -> str:
    text = path.replace("\\", "/") if isinstance(path, str) else "?"
    return "/".join(part for part in text.split("/") if part not in ("", "."))


def _instances(plugins: object, where: str) -> list[dict[str, Any]]:
    entries = plugins if isinstance(plugins, list) else [plugins]
    found = [
        entry["opatlas"] or {} if isinstance(entry, dict) else {}
        for entry in entries
        if entry == "opatlas" or (isinstance(entry, dict) and "opatlas" in entry)
    ]
    remedy = "Indent `sources:` under it."
    if is_toml(Path(where)):  # [[project.plugins.opatlas]] may repeat
        found = [one for each in found for one in (each if isinstance(each, list) else [each])]
        remedy = "Write `sources = [...]` under [project.plugins.opatlas]."
    if not all(isinstance(options, dict) for options in found):
        raise OpatlasError(f"{where}: the options of `opatlas` are not a mapping. {remedy}")
    return found


def load_config(file: Path, children: tuple[str, ...] = ()) -> dict[str, Any]:
    if (real := os.path.realpath(file)) in children:
        raise OpatlasError(f"{shown(file)} inherits from itself. Correct its `INHERIT`.")
    config = _parse_toml(file) if is_toml(file) else _parse(file)
    if not isinstance(config, dict):
        raise OpatlasError(
            f"{shown(file)} is not a mapping of settings. Check that it is the file."
        )
    if (parent := config.get("INHERIT")) is None:
        return config
    if not isinstance(parent, str):
        raise OpatlasError(f"{shown(file)}: `INHERIT` is not a path. Name one file.")
    inherited = load_config(Path(os.path.normpath(file.parent / parent)), (*children, real))
    if "plugins" in config:
        config["plugins"] = _merged(inherited.get("plugins"), config["plugins"])
    return inherited | config


def _merged(parent: Any, child: Any, levels: int = 3) -> Any:
    """Merge as MkDocs does: join mappings, replace lists. Our options are three levels deep."""
    if not (levels and isinstance(parent, dict) and isinstance(child, dict)):
        return child
    return parent | {key: _merged(parent.get(key), child[key], levels - 1) for key in child}


def _parse_toml(file: Path) -> object:
    text = read_text(file, SIZE_LIMIT)
    try:
        config = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        remedy = (line and unseen_cause(text, int(line[1]), "TOML")) or "Correct it."
        raise OpatlasError(f"{shown(file)} is not valid TOML: {error}. {remedy}") from None
    return config.get("project", config)  # Zensical takes both


def _parse(file: Path) -> object:
    text = read_text(file, SIZE_LIMIT)
    try:
        depth = 0  # checked first, because the parser's C code recurses without a limit
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > DEPTH_LIMIT:
                raise OpatlasError(
                    f"{shown(file)} is nested deeper than the limit of {DEPTH_LIMIT}. Flatten it."
                )
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{shown(file)}:{mark.line + 1}" if mark else shown(file)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        remedy = (mark and unseen_cause(text, mark.line + 1, "YAML")) or "Correct it."
        raise OpatlasError(f"{place} is not valid YAML: {problem}. {remedy}") from None
