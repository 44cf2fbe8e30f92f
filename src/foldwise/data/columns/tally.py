"""What was amiss in new rows, as counts that add up over the parts of a long file."""

from collections import Counter
from dataclasses import dataclass, field

from foldwise.data.columns.rule import Strays, unseen_cells
from foldwise.data.finding import Finding


@dataclass(frozen=True)
class Tally:
    rows: int = 0
    strays: dict[str, Strays] = field(default_factory=dict)
    unseen: Counter[str] = field(default_factory=Counter)  # cells of a category that training lacked

    def __add__(self, later: Tally) -> Tally:
        both = {name: self.strays[name] + later.strays[name] for name in self.strays.keys() & later.strays.keys()}
        return Tally(self.rows + later.rows, self.strays | later.strays | both, self.unseen + later.unseen)

    def findings(self) -> list[Finding]:
        strays = [each.finding(name) for name, each in self.strays.items()]
        return strays + [unseen_cells(name, count, self.rows) for name, count in self.unseen.items()]
