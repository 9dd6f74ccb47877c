"""One person's preferences for the command line. A site build never reads them."""

import os
import stat
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import platformdirs

from opatlas.collect.spec import parse_source
from opatlas.plumbing.errors import OpatlasError, suggest
from opatlas.plumbing.files import MEGABYTE, read_text, shown, write_atomically
from opatlas.plumbing.validation import convert

_TRUE = ("1", "true", "t", "yes", "y", "on")
_FALSE = ("0", "false", "f", "no", "n", "off")


class Preferences(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    color: bool = True
    pager: bool = True
    sources: tuple[str, ...] = ()


class Stored(NamedTuple):
    preferences: Preferences = Preferences()
    text: str = ""
    problem: str = ""  # why the file is not used


def preferences_file() -> Path:
    return platformdirs.user_config_path("opatlas") / "config.toml"


def stored() -> Stored:
    file = preferences_file()
    if not os.path.lexists(file):
        return Stored()
    import tomllib

    try:
        text = read_text(file, MEGABYTE)
        # The mode is checked too, because `os.access` lets root write to any file.
        if not (os.access(file, os.W_OK) and file.stat().st_mode & stat.S_IWUSR):
            return Stored(problem=f"{shown(file)} is read-only. Make it writable.")
        return Stored(convert(tomllib.loads(text), Preferences, shown(file)), text)
    except (ValueError, RecursionError) as error:
        return Stored(problem=f"{shown(file)} is not valid TOML: {error}. Correct or remove it.")
    except OpatlasError as error:
        return Stored(problem=str(error))


def key_named(name: str) -> str:
    keys = Preferences.__struct_fields__
    key = name.strip().lower().replace("colour", "color")
    if key not in keys:
        raise OpatlasError(
            f"There is no preference named `{name}`.{suggest(name, keys)} "
            f"Choose from {', '.join(keys)}."
        )
    return key


def save(key: str, words: tuple[str, ...]) -> None:
    """Set one key, keeping the rest of the file and its comments."""
    import tomlkit

    value = _value(key, words)
    file, found = preferences_file(), stored()
    if found.problem:
        raise OpatlasError(f"`{key}` was not saved, and {shown(file)} is left as it is.")
    document = tomlkit.parse(found.text)
    document[key] = value
    write_atomically(file.resolve(), tomlkit.dumps(document).encode())  # the file may be a link


def _value(key: str, words: tuple[str, ...]) -> Any:
    if key == "sources":
        return [_anchored(word.strip()) for word in words if word.strip()]
    word = " ".join(words).strip().lower()
    if word not in (*_TRUE, *_FALSE):
        pairs = ", ".join(f"{yes}/{no}" for yes, no in zip(_TRUE, _FALSE, strict=True))
        raise OpatlasError(f"`{key}` cannot be `{' '.join(words)}`. Write one of {pairs}.")
    return word in _TRUE


def _anchored(source: str) -> str:
    """Make a source's path absolute, so that it means the same from any folder."""
    from opatlas.plumbing.extensions import load_extension

    spec = parse_source(source)
    load_extension("source", spec.kind, Path.cwd())
    if spec.target and os.path.exists(target := os.path.expanduser(spec.target)):
        return str(msgspec.structs.replace(spec, target=os.path.abspath(target)))
    if spec.kind == "snapshot":
        raise OpatlasError(f"{spec.target} does not exist. Name a snapshot that does.")
    return source
