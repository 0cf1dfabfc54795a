"""``regscale score``: how well a saved model predicts a labelled table."""

from argparse import Namespace

from regscale.cli.output import Report, count, figure, paragraph, table
from regscale.cli.reading import conventions, open_data, reading_doubts
from regscale.cli.risks import outlier_doubts, scores_sentence
from regscale.tables.encoding.doubts import INCOMPLETE, Tally
from regscale.tables.model_file import read_model
from regscale.tables.prediction import Predictor
from regscale.tables.roles import Roles
from regscale.tables.scoring import predict_labelled


def run(arguments: Namespace) -> Report:
    """Give every metric that suits the model's target."""
    model, tally, dropped = read_model(arguments.model_file), Tally(), Tally()
    roles = Roles(arguments.target or model.target, weight=arguments.weight)
    with open_data(arguments.data, arguments, roles.target, as_typed=True) as rows:
        spelling = conventions(rows, arguments)
        predictor = Predictor.of(model, rows, spelling)
        predicted = predict_labelled(predictor, rows, roles, spelling, tally, dropped)
    scores, n_rows, lost = predicted.scores(), predicted.rows.n_rows, dropped.of(INCOMPLETE)
    lines = [
        *paragraph(
            f"Predicting {model.target} in {count(n_rows, 'row')} of {rows.label}: "
            f"{scores_sentence(scores, model.outcome)}"
        ),
        *(f"Left out {count(n, 'row')} with no usable {name}." for name, n in lost.items()),
        "",
        *table([[name, figure(value, 4)] for name, value in scores.items()], "<>"),
    ]
    fields = {"rows": n_rows, "target": model.target, "dropped_rows": lost, **scores}
    doubts = [*dropped.messages(required=True), *tally.messages(), *predictor.new_gaps(tally)]
    return Report(fields, lines, [*reading_doubts(rows), *doubts, *outlier_doubts(predicted)])
