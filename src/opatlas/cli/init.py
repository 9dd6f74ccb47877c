"""`opatlas init`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import progress
from opatlas.plumbing.errors import counted, printable

if TYPE_CHECKING:
    from opatlas.project.find_sources import Survey
    from opatlas.scanning.declared.find_registries import Guess

_MOST_DOUBTFUL = 12


@click.command("init")
def command() -> None:
    """Find the operators of this folder, and start a site for them.

    It writes mkdocs.yml, or prints the lines to add to a mkdocs.yml or zensical.toml that exists.
    It overwrites nothing, and runs none of your code and no installed framework.

    \b
    Example:
      opatlas init
    """
    from opatlas.collect.spec import SourceSpec
    from opatlas.project import starter_site
    from opatlas.project.find_sources import survey
    from opatlas.project.site_config import has_catalogue

    folder = Path.cwd()
    file = starter_site.existing_site(folder)
    if file and has_catalogue(file):
        name = file.relative_to(folder).as_posix()
        click.echo(f"{name} has options for opatlas already. Nothing was changed.")
        return
    with progress("Looking for operators", forks=True):
        found = survey(folder)
    lines = _findings(found)
    files = {} if found.chosen else starter_site.example_manifest(folder)
    sources = [each.spec for each in found.chosen] or [SourceSpec("manifest", n) for n in files]
    lines += [f"{name} is an example, for you to list your operators in." for name in files]
    if file:
        steps = starter_site.additions(file, sources, folder)
    else:
        doubtful = [guess.keys for guess in found.doubtful[:_MOST_DOUBTFUL]]
        files |= starter_site.new_site(folder, sources, doubtful)
        steps = [("To see the site, run:", "mkdocs serve")]
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as new:
            new.write(text)
    if files:
        lines += ["", f"Wrote {', '.join(files)}."]
    for instruction, text in steps:
        lines += ["", instruction, "", text]
    click.echo(printable("\n".join(lines)))


def _findings(found: "Survey") -> list[str]:
    width = max((len(str(each.spec)) for each in (*found.chosen, *found.others)), default=0)
    lines = [] if found.chosen else ["Found no operators here."]
    is_own = any(each.spec.target for each in found.chosen)
    heading = "Found:" if is_own else "Found no operators in this folder, so the site will show:"
    if found.is_partial:
        heading = "Found only these, and probably not the main list of operators:"
    for title, group in ((heading, found.chosen), ("You could also add:", found.others)):
        if group:
            lines.append(title)
        for each in group:
            lines.append(f"  {each.spec!s:{width}}  {each.finding}")
            lines += (f"    {_registry(guess)}" for guess in each.registries)
    if found.doubtful:
        lines.append("Not read, though these may list operators too:")
        lines += (f"  {_registry(guess)}" for guess in found.doubtful[:_MOST_DOUBTFUL])
        if more := len(found.doubtful[_MOST_DOUBTFUL:]):
            lines.append(f"  and {more} less likely")
    if found.failures:
        lines += ["Left out:", *(f"  {failure}" for failure in found.failures)]
    return lines


def _registry(guess: "Guess") -> str:
    keys = guess.keys
    of = f" of {keys['domain']}" if "converter" in keys else ""
    device = f" for {keys['device']}" if "device" in keys else ""
    return f"{keys['name']}: {counted(guess.size, 'name')}{of}{device}, as at {guess.place}"
