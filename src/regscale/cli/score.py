"""``regscale score``: how well a saved model predicts a labelled table."""

from argparse import Namespace

from regscale.cli.flags import keywords
from regscale.cli.output import Report, paragraph, table
from regscale.runtime.figures import count, figure
from regscale.study.choices import Reading
from regscale.study.model import load_model
from regscale.study.wording import scores_sentence


def run(arguments: Namespace) -> Report:
    """Give every metric that suits the model's target."""
    model, reading = load_model(arguments.model_file), keywords(Reading, arguments)
    found = model.score(arguments.data, target=arguments.target, weight=arguments.weight, **reading)
    scores = {name: value for name, value in found.items() if isinstance(value, float)}
    source = "standard input" if arguments.data == "-" else arguments.data
    lines = [
        *paragraph(
            f"Predicting {found['target']} in {count(found['rows'], 'row')} of {source}: "
            f"{scores_sentence(scores, model.stored.outcome)}"
        ),
        *(
            f"Left out {count(n, 'row')} with no usable {name}."
            for name, n in found["dropped_rows"].items()
        ),
        "",
        *table([[name, figure(value, 4)] for name, value in scores.items()], "<>"),
    ]
    return Report(found, lines)
