"""A state as one row of a table."""

from typing import Any

from affect.core.readings.audiences import visible_to_audience
from affect.core.readings.reading import inspect
from affect.core.records import DIMENSIONS
from affect.core.state import State, now


def row(state: State, action: str | None = None, episode_id: str | None = None) -> dict[str, Any]:
    """What the state's audience may know of it, and of the event that made it, if one did."""
    state = visible_to_audience(state)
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
        "action": action,
        "episode_id": episode_id,
    }
