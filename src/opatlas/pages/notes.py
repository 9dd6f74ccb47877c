"""The site owner's notes: one Markdown file per operator."""

from pathlib import Path

from opatlas.catalog.reference import Entry, Reference
from opatlas.errors import OpatlasError
from opatlas.files import MEGABYTE, read_text, shown

SIZE_LIMIT = 1 * MEGABYTE


def notes(reference: Reference) -> dict[tuple[str, str], str]:
    """Each note by its operator's key. Call it through `reference.derived`."""
    if not reference.settings.notes:
        return {}
    folder = reference.base / reference.settings.notes
    if not folder.is_dir():
        raise OpatlasError(
            f"The notes folder {shown(folder)} does not exist. Create it, or correct `notes`."
        )
    by_page = {entry.page.removesuffix(".md"): entry for entry in reference.entries}
    paths: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.rglob("*.[mM][dD]")):
        relative = path.relative_to(folder).with_suffix("")
        if any(part.startswith(".") for part in relative.parts):
            continue
        entry = by_page.get(relative.as_posix()) or _named(reference, path, relative)
        if entry and (first := paths.setdefault(entry.operator.key, path)) != path:
            raise OpatlasError(
                f"{shown(first)} and {shown(path)} are both notes for "
                f"{entry.operator.qualified_name}. Join them into one file."
            )
    return {key: read_text(path, SIZE_LIMIT).strip("\n") for key, path in paths.items()}


def _named(reference: Reference, path: Path, relative: Path) -> Entry | None:
    name = ":".join(relative.parts)
    try:
        return reference.find(name)
    except OpatlasError as error:
        unpublished = not reference.candidates(name) and any(
            name in (operator.name, operator.qualified_name)
            for operator in reference.catalog.operators
        )
        if name.lower() != "readme" and not unpublished:
            reference.report.warn(
                f"The note {shown(path)} is not shown. {error} "
                "A note's file is NAME.md or DOMAIN/NAME.md."
            )
        return None
