"""Automatic appraisal of tool and model calls: streaks escalate, and recovery ends them."""

from affect.core import checks, history
from affect.core.errors import InvalidInput
from affect.core.impact import GAINS, blend, impact, mix
from affect.core.records import Episode, Source, vector
from affect.core.state import State, level, now
from affect.core.unchecked import edit_episode

FAILURE_FEELINGS: dict[Source, str] = {"tool": "frustration", "model": "concern"}

# Each failure closes a third of the gap to the ceiling: 0.2, 0.33, 0.42, 0.48, 0.52, 0.55, ...
_CEILING, _STEP = 0.6, 1 / 3
_RELIEF_SHARE, _LEAST_RELIEVED = 0.4, 0.2

# From these levels on an open failure adds a tendency: after six in quick succession, and three.
STREAKS = {"stop_and_report": 0.53, "change_approach": 0.4}


def observe(state: State, *, tool: str | None = None, model: str | None = None, ok: bool) -> State:
    """Record the outcome of one call, to a `tool` or to a `model` ("provider/model").

    Failures of one name share an episode, which a success resolves. A success with nothing to
    resolve returns `state` itself. An error's text is never wanted, so there is no way to pass it.
    """
    checks.instance("state", state, State)
    source, name = subject(tool, model)
    episode = open_failure(state, source, name)
    if checks.flag("ok", ok):
        return state if episode is None else _recover(state, episode)

    episode = history.recurred(episode) if episode else history.begin(state, source, name)
    label = FAILURE_FEELINGS[source]
    baseline = vector(state.temperament.baseline)
    prototype = vector(state.temperament._known[label].dimensions)
    return impact(
        state,
        episode,
        {label: mix(level(state, label, episode.id), _CEILING, _STEP)},
        GAINS["failure"],
        target=blend(baseline, prototype, 0.5),
    )


def subject(tool: object, model: object) -> tuple[Source, str]:
    """What was called, and its name."""
    source, name = either(tool, model)
    return source, checks.text(source, name, checks.NAME_LIMIT)


def either(tool: object, model: object) -> tuple[Source, object]:
    """Whichever of the two was given, yet to be checked."""
    if (tool is None) == (model is None):
        raise InvalidInput("give exactly one of tool and model")
    return ("model", model) if tool is None else ("tool", tool)


def open_failure(state: State, source: Source, name: str) -> Episode | None:
    for episode in reversed(state.episodes):
        if episode.cause == name and episode.source == source and episode.is_open:
            return episode
    return None


def _recover(state: State, episode: Episode) -> State:
    burden = level(state, FAILURE_FEELINGS[episode.source], episode.id)
    relief = vector(state.temperament._known["relief"].dimensions)
    return impact(
        history.lower(state, episode.id, {}),
        edit_episode(episode, resolved_at=now(state)),
        {"relief": _RELIEF_SHARE * max(burden, _LEAST_RELIEVED)},
        GAINS["recovery"],
        # Relief's own warmth and curiosity are low: a flaky tool would slowly dull the agent.
        target=relief[:3] + vector(state.temperament.baseline)[3:],
    )
