"""Many agents' trajectories, in named groups."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import attrs

from affect._util import checks, needs
from affect.analysis.frames import frame
from affect.analysis.trajectory import Trajectory
from affect.errors import InvalidInput

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

Groups = Mapping[str, tuple[Trajectory, ...]]


def _grouped(given: Mapping[str, Iterable[Trajectory]] | Iterable[Trajectory]) -> Groups:
    named = given if isinstance(given, Mapping) else {"all": given}
    groups = {checks.name("a group's name", name): _group(name, x) for name, x in named.items()}
    if not groups:
        raise InvalidInput("a population needs at least one group")
    return groups


def _group(name: str, given: object) -> tuple[Trajectory, ...]:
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

    Give a mapping from each group's name to its trajectories, or just trajectories, which make the
    group "all".

    Attributes:
        groups: Each group's trajectories, by its name.
    """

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
        return frame(
            {"group": name, "agent": number, **row}
            for number, (name, trajectory) in enumerate(members)
            for row in trajectory.rows()
        )

    def plot(
        self, *, only: str | Sequence[str] | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw each group as its median and a band with the middle 80% of its agents.

        `only` and `ax` choose what is drawn and where, as they do for `Trajectory.plot`.
        """
        with needs("plot"):
            from affect.analysis.band_plot import plot_bands
            from affect.analysis.overlay_plot import plot_overlay

        groups = {name: [each._moments for each in group] for name, group in self.groups.items()}
        if only is None and ax is None:
            return plot_bands(groups)
        return plot_overlay(list(groups.items()), only, ax)
