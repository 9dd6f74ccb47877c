"""What programs call each operator.

Operators keep the names that old saved models use. Python functions and kernels have newer names,
some of which an old operator had first: `paddle.sum` runs `reduce_sum`, and `sum` is `add_n`.
"""

from collections.abc import Iterable


def current_names(
    table: dict[str, str], registered: set[str], compiled: Iterable[str]
) -> dict[str, str]:
    """Paddle's table from operators to newer names, with the operators that have no old name."""
    names = {}
    for operator, name in table.items():
        plain = name.replace("_with_xshape", "")  # the form with an extra output for old programs
        names[operator] = plain if plain in registered else name
    newer = registered.intersection(compiled).difference(names, names.values())
    return names | {name: name for name in sorted(newer)}


def aliases(names: dict[str, str], functions: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """List each operator's aliases: its functions, its newer name, and old names that mean it."""
    owners = {name: operator for operator, name in sorted(names.items())}
    owners |= {operator: operator for operator, name in names.items() if operator == name}
    paths: dict[str, list[str]] = {operator: [] for operator in names}
    words: dict[str, str] = {}  # the operator that each bare name means
    for path, name in functions.items():
        if operator := owners.get(name):
            paths[operator].append(path)
            if (word := _last(path)) in names and ".sparse." not in path:
                words.setdefault(word, operator)
    for operator, own in paths.items():
        usual = operator, names[operator]
        own.sort(key=lambda path: (".Tensor." in path, _last(path) not in usual))
    for word, operator in (owners | words).items():
        if word != operator:
            paths[operator].append(word)
    return {operator: tuple(own) for operator, own in paths.items()}


def _last(path: str) -> str:
    return path.rpartition(".")[2]
