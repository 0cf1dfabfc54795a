"""What the results that hold risks share."""

from regscale.data.results import Result
from regscale.plots import Units
from regscale.selection.metrics import label_of


class RiskResult(Result):
    """Its ``metric`` names the risks. One that is about a table states them as its text does."""

    metric: str

    @property
    def _units(self) -> Units:
        facts = getattr(self, "facts", None)
        return facts.wording.units if facts else Units(label_of(self.metric))
