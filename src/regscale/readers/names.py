"""Column names: tidying those in a file, and finding the one that a user means."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

from regscale.readers.cells import tidy


def unique_names(header: Iterable[object]) -> tuple[str, ...]:
    """Tidy a header. A blank becomes ``column 3``, and repeats become ``x (1)`` and ``x (2)``."""
    names = [tidy(str(name)) or f"column {place}" for place, name in enumerate(header, 1)]
    counts, taken = Counter(names), set(names)
    for place, name in enumerate(names):
        if counts[name] > 1:
            copy = 1
            while f"{name} ({copy})" in taken:
                copy += 1
            names[place] = f"{name} ({copy})"
            taken.add(names[place])
    return tuple(names)


def find_names(
    wanted: Iterable[str], names: Sequence[str], source: str, hint: str = ""
) -> list[str]:
    """Return the entry of ``names`` for each wanted name, ignoring case and spaces if need be.

    ``hint`` ends the error if no name is near.
    """
    wanted = list(wanted)
    found = match_names(wanted, names)
    for name in wanted:
        if name not in found:
            advice = _suggestion(name, names, set(names).intersection(map(tidy, wanted)))
            advice = advice or f"its columns are {listing(names, 12)}{hint}"
            raise ValueError(f"{source} has no column {tidy(name)!r}; {advice}")
    return [found[name] for name in wanted]


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each wanted name that has one match, ignoring case and spaces if need be, to it."""
    exact = set(names).intersection(map(tidy, wanted))
    loose: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            loose.setdefault(_key(name), []).append(name)
    found = {}
    for name in wanted:
        matches = [tidy(name)] if tidy(name) in exact else loose.pop(_key(tidy(name)), [])
        if len(matches) == 1:
            found[name] = matches[0]
    return found


def has_name(wanted: str, names: Iterable[str]) -> bool:
    """Whether a name is among ``names``, ignoring case and spaces."""
    return _key(tidy(wanted)) in map(_key, names)


def listing(names: Sequence[str], limit: int = 6) -> str:
    """Join the first few names, and count the rest."""
    if len(names) <= limit + 1:
        return ", ".join(names)
    return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"


def _key(name: str) -> str:
    # An apostrophe is what `regscale predict` puts before a name that looks like a formula.
    return name.removeprefix("'").casefold().replace("_", "").replace(" ", "")


def _suggestion(wanted: str, names: Sequence[str], taken: set[str]) -> str:
    key, keys = _key(wanted), {name: _key(name) for name in names if name not in taken}
    copies = [name for name in keys if keys[name].startswith(f"{key}(") or keys[name] == key]
    if len(copies) > 1:
        return f"that name is repeated, and was read as {' and '.join(map(repr, copies))}"
    close = difflib.get_close_matches(key, keys.values(), n=1, cutoff=0.7)
    near = [name for name in keys if keys[name] in close]
    near = near or [name for name in keys if len(key) > 2 and key in keys[name]]
    return f"did you mean {' or '.join(map(repr, near[:3]))}?" if near else ""
