"""A study's choices, as the command that would make them."""

import shlex
from typing import Any

from regscale.study.choices import Choices
from regscale.terms import AUTO

_DEFAULTS: dict[str, Any] = {"model": "lasso", "terms": AUTO, "rule": "min", "seed": 0}
_DEFAULTS |= {"min_count": 1, "jobs": 1, "memory": "4000MB", "standardize": True, "calendar": True}
_DEFAULTS |= {"n": "10x", "level": 0.9, "assurance": 0.8}


def command_line(command: str, table: list[str], choices: Choices, **more: Any) -> str:
    """Spell each choice that is not at its default. ``table`` is the words that name the rows."""
    encoding, resources = choices.encoding, choices.resources
    given = {**vars(choices.roles), **vars(choices.modelling), **vars(choices.reading)}
    given |= {name: getattr(encoding, name) for name in ("min_count", "max_levels", "calendar")}
    given |= {"model": choices.modelling.name, "estimator": None, "progress": False}
    given |= {
        "jobs": resources.threads,
        "memory": f"{resources.memory / 1e6:f}".rstrip("0").rstrip(".") + "MB",
    }
    given |= {"stream": resources.stream, "scheduler": resources.scheduler}
    words = ["regscale", command, *table]
    for name, value in (given | more).items():
        flag = name.replace("_", "-")
        if (
            value is None
            or value == _DEFAULTS.get(name, ())
            or (value is False and name not in _DEFAULTS)
        ):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        texts = list(map(str, value if isinstance(value, tuple) else [value]))
        is_dashed = any(text.startswith("-") for text in texts)  # and would be taken for a flag
        words += [f"--{flag}={text}" for text in texts] if is_dashed else [f"--{flag}", *texts]
    return shlex.join(words)
