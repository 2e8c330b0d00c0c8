"""A state as one row of a table."""

from typing import Any

from affect.core.audiences import seen
from affect.core.reading import inspect
from affect.core.records import DIMENSIONS
from affect.core.state import State, now


def row(state: State) -> dict[str, Any]:
    state = seen(state)
    reading = inspect(state)
    return {
        "at": now(state),
        "primary": reading.primary.name,
        "intensity": reading.primary.intensity,
        "mood": reading.mood.name,
        "mood_intensity": reading.mood.intensity,
        **{name: getattr(reading.dimensions, name) for name in DIMENSIONS},
        **{f"mood_{name}": getattr(state.mood.dimensions, name) for name in DIMENSIONS},
        "open_episodes": sum(episode.is_open for episode in state.episodes),
        "feelings": reading.feelings,
        "tendencies": reading.tendencies,
    }
