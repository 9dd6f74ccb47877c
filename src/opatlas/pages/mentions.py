"""Operators in the owner's own Markdown: `[text](op:Name)` links and `!opatlas` directives."""

import re
import shlex
from collections.abc import Callable, Sequence

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Block, Heading, Paragraph, Strong
from opatlas.pages.catalogue.operator_list import legend, operator_table
from opatlas.pages.operator.interface import interface
from opatlas.pages.operator.runs_on import possible_devices
from opatlas.plumbing.errors import OpatlasError

_MENTION = re.compile(
    r"^(?P<fence>[ \t]*(?:```+|~~~+)).*\n(?s:.*?)(?:^(?P=fence)|\Z)"
    r"|^(?P<indent>[ \t]*)!opatlas\b(?P<directive>.*)$"
    r"|(?<!\\)\[(?P<text>(?>(?:[^][]|\[[^][]*\])*))\]"
    r"\( ?(?P<link>op:[^()\"\n]+|<op:[^\"\n]{1,300}?>)(?P<title>\"[^\"\n]*\")?\)"
    r"|^(?P<label> {0,3}\[[^][\n]+\]:[ \t]*)(?P<target>op:\S+)"
    r"|(?<!`)(?P<ticks>`+)(?!`)[^\n]*?(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_FILTERS: dict[str, Callable[[Entry, Reference], Sequence[str]]] = {
    "tier": lambda entry, reference: [entry.tier],
    "domain": lambda entry, reference: [entry.operator.domain],
    "device": lambda entry, reference: possible_devices(
        reference.verdicts[entry.operator.key], reference
    ),
}


def expand_mentions(
    text: str,
    references: Sequence[Reference],
    href: Callable[[Reference, str], str],
    embed: Callable[[Reference, list[Block]], str],
    warn: Callable[[str], object],
) -> str:
    """Markdown with plain links, and with what `embed` makes of each directive's blocks."""

    def expand(match: re.Match[str]) -> str:
        target = (match["link"] or match["target"] or "").strip()
        target = (target[1:-1] if target.startswith("<") else target).removeprefix("op:")
        try:
            if target:
                name, sign, anchor = target.partition("#")
                reference, entry = _find(name.strip(), references)
                address = f"{href(reference, entry.page)}{sign}{anchor}"
                if match["label"]:
                    return match["label"] + address
                label = match["text"] or f"`{entry.operator.name}`"
                return f"[{label}]({' '.join(filter(None, (address, match['title'])))})"
            if match["directive"] is not None:
                lines = embed(*_directive(match["directive"], references)).split("\n")
                return "\n".join(("", *(match["indent"] + line for line in lines), ""))
        except OpatlasError as error:
            warn(f"`{match[0].strip()}` is left as text. {error}")
            return "" if match["label"] else match["text"] or target or match[0]
        return match[0]

    return _MENTION.sub(expand, text) if "op:" in text or "!opatlas" in text else text


def _find(name: str, references: Sequence[Reference]) -> tuple[Reference, Entry]:
    """`PATH/NAME` picks one of a site's catalogues."""
    for reference in sorted(references, key=lambda nested: -len(nested.settings.path)):
        if name.startswith(prefix := f"{reference.settings.path}/"):
            return reference, reference.find(name.removeprefix(prefix))
    holders = [reference for reference in references if reference.candidates(name)]
    if len(holders) > 1:
        choices = ", ".join(f"{reference.settings.path}/{name}" for reference in holders)
        raise OpatlasError(f"The name `{name}` is ambiguous. Write one of {choices}.")
    if not holders and len(references) > 1:
        near = "".join(dict.fromkeys(reference.suggestion(name) for reference in references))
        raise OpatlasError(f"There is no operator named `{name}`.{near}")
    reference = (holders or references)[0]
    return reference, reference.find(name)


def _directive(line: str, references: Sequence[Reference]) -> tuple[Reference, list[Block]]:
    try:
        words = shlex.split(line)
    except ValueError:
        raise OpatlasError("A quote is not closed.") from None
    match words:
        case ["interface", name]:
            reference, entry = _find(name, references)
            if not entry.operator.schemas:
                return reference, [Paragraph(f"The interface of {entry.operator.name} is unknown.")]
            # Headings would enter the outline of the owner's page, and repeat their anchors.
            return reference, [
                Paragraph(Strong(block.text), "caption") if isinstance(block, Heading) else block
                for block in interface(entry, reference)[1:]
            ]
        case ["table", *filters] if all("=" in word for word in filters):
            return _table(dict(word.split("=", 1) for word in filters), references)
    raise OpatlasError("Write `!opatlas interface NAME` or `!opatlas table KEY=VALUE...`.")


def _table(
    filters: dict[str, str], references: Sequence[Reference]
) -> tuple[Reference, list[Block]]:
    paths = {reference.settings.path: reference for reference in references}
    reference = paths.get(filters.pop("catalog", references[0].settings.path))
    if reference is None:
        raise OpatlasError(f"`catalog` must be one of {', '.join(paths)}.")
    named = reference.names.matching(*filters.pop("name", "*").split(","))
    entries = [entry for entry in reference.entries if entry.operator.key in named]
    for key, value in filters.items():
        if key not in _FILTERS:
            raise OpatlasError(f"A table filters by name, {', '.join(_FILTERS)} or catalog.")
        wanted = set(value.casefold().split(","))
        values = (map(str.casefold, _FILTERS[key](entry, reference)) for entry in entries)
        entries = [e for e, has in zip(entries, values, strict=True) if wanted.intersection(has)]
    if not entries:
        raise OpatlasError("No operator matches it. Loosen the filters.")
    rows = operator_table(entries, reference)
    return reference, [rows, *legend(rows)]
