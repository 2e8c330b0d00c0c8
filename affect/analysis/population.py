"""Many agents' trajectories, in named groups."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import attrs

from affect._util import checks, needs
from affect.analysis.tables import frame
from affect.analysis.trajectory import Trajectory, check_label
from affect.errors import InvalidInput

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

Groups = Mapping[Any, tuple[Trajectory, ...]]


def _grouped(given: Mapping[Any, Iterable[Trajectory]] | Iterable[Trajectory]) -> Groups:
    named = given if isinstance(given, Mapping) else {"all": given}
    groups = {check_label("a group's name", name): _group(name, x) for name, x in named.items()}
    if not groups:
        raise InvalidInput("a population needs at least one group")
    return groups


def _group(name: object, given: object) -> tuple[Trajectory, ...]:
    where = f"the group {checks.shown(name)}"
    if isinstance(given, Trajectory | str) or not isinstance(given, Iterable):
        raise InvalidInput(f"{where} must be a list of trajectories, got {checks.shown(given)}")
    group = tuple(checks.instance(f"each member of {where}", each, Trajectory) for each in given)
    if not group or not all(group):
        raise InvalidInput(f"{where} {'has an empty trajectory' if group else 'is empty'}")
    return group


@attrs.frozen(repr=False)
class Population:
    """The trajectories of many agents, to be plotted and tabulated together.

    Give a mapping from each group's name, a text or a number, to its trajectories. Trajectories
    alone make the group "all".

    Attributes:
        groups: Each group's trajectories, by its name.
    """

    __module__ = "affect"  # what a pickle names

    groups: Groups = attrs.field(converter=_grouped, hash=False)

    def __repr__(self) -> str:
        agents, groups = sum(map(len, self.groups.values())), len(self.groups)
        split = f" in {groups:,} groups" if groups > 1 else ""
        return f"<Population of {agents:,} agent{'' if agents == 1 else 's'}{split}>"

    def sample(self, step: timedelta, *, until: datetime | timedelta | None = None) -> "Population":
        """Sample each trajectory at every `step`, to `until` or as far as the longest."""
        if until is None:
            until = max(each.duration for group in self.groups.values() for each in group)
        return Population(
            {
                name: [each.sample(step, until=until) for each in group]
                for name, group in self.groups.items()
            }
        )

    def to_frame(self) -> "DataFrame":
        """Return one long DataFrame: `group`, `agent`, and the columns of `Trajectory.to_frame`.

        `agent` numbers the trajectories from 0, through all groups.
        """
        members = ((name, each) for name, group in self.groups.items() for each in group)
        rows = (
            {"group": name, "agent": number, **row}
            for number, (name, trajectory) in enumerate(members)
            for row in trajectory.rows()
        )
        return frame(list(rows))

    def plot(
        self, *, only: str | Sequence[str] | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw each group as its median and a band with the middle 80% of its agents.

        `only` and `ax` choose what is drawn and where, as they do for `Trajectory.plot`.
        """
        with needs("plot"):
            from affect.analysis.plot import plot

        groups = [(name, [each._run for each in group]) for name, group in self.groups.items()]
        return plot(groups, only, ax, as_groups=True)
