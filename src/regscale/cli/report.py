"""``regscale report``: one page with all the answers."""

from argparse import Namespace

from regscale.cli import describe
from regscale.cli.flags import keywords, study_of
from regscale.cli.output import Report, paragraph


def run(arguments: Namespace) -> Report:
    """Write the page, and print its first sentences."""
    study = study_of(arguments)
    goal = {name: value for name, value in keywords(study.plan, arguments).items() if value}
    found = study.report(arguments.out, n=arguments.n, **goal)
    lines = [line for text in found.answers for line in paragraph(text)]
    lines = describe.sections(lines, [f"Wrote {arguments.out}."])
    fields = {"answers": found.answers, "out": arguments.out, "command": found.command}
    return describe.finish(found.forecast.facts, fields, lines, arguments.verbose)
