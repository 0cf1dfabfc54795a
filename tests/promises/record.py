"""Record what the installed release offers: ``python tests/promises/record.py COMMIT``.

Run it on the oldest supported dependencies, whose pickles every later version opens.
"""

import contextlib
import json
import pickle
import shlex
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def record(folder):
    import released_programs as programs

    folder.mkdir(parents=True)  # fails if it exists: a record is never made again
    made = {name: programs.run_program(name) for name in programs.PROGRAMS}
    rows, models = folder / "new_rows.csv", folder / "models"
    programs.new_rows().to_csv(rows, index=False)
    models.mkdir()
    made["summarize"].save(folder / "summary.npz")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        keys = programs.json_keys()
        for name, flags in programs.MODEL_FILES.items():
            programs.printed_json(f"fit {flags} --out {shlex.quote(f'{models}/{name}.json')}")
    for name, content in {
        "interface": programs.interface(),
        "flags": programs.flags(),
        "json_keys": keys,
        "answers": {name: programs.answers(each) for name, each in made.items()},
        "predictions": {m.stem: programs.predictions(m, rows) for m in sorted(models.iterdir())},
    }.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for name, each in made.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(each, protocol=4))


if __name__ == "__main__":
    sys.path.append(str(HERE.parent))
    record(HERE / "releases" / sys.argv[1])
