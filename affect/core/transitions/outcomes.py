"""Automatic appraisal of tool and model calls: failures frustrate, and recovery relieves.

A *plain* outcome is a name and a flag, and its streak is its feeling's level. A tool's outcome
with details, or in a session, also goes to `circles`, which then alone says who is stuck.
"""

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.mechanics import history
from affect.core.mechanics.impact import GAINS, blend, impact, mix
from affect.core.records import Episode, Source, vector
from affect.core.sessions import CEILING, Call
from affect.core.state import State, level, now
from affect.core.stuck import digests, rule
from affect.core.stuck.rule import Stage
from affect.core.temperament import aim
from affect.core.unchecked import edit_episode, edit_session

FAILURE_FEELINGS: dict[Source, str] = {"tool": "frustration", "model": "concern"}

# Each failure closes a third of the gap to the ceiling: 0.2, 0.33, 0.42, 0.48, 0.52, 0.55, ...
_STEP = 1 / 3
ROUTINE = 0.2  # what failures give for as long as their session is not going in circles
_RELIEF_SHARE, _LEAST_RELIEVED = 0.4, 0.2

# From these levels on a plain streak has a stage: after six in quick succession, and three.
STREAKS: dict[Stage, float] = {"stop_and_report": 0.53, "change_approach": 0.4}

Digests = tuple[str | None, str | None, str | None]  # of the call, its result and its errors


def observe(
    state: State,
    *,
    tool: str | None = None,
    model: str | None = None,
    ok: bool | None,
    arguments: object = None,
    output: object = None,
    batch: str | int | None = None,
) -> State:
    """Record the outcome of one call, to a `tool` or to a `model` ("provider/model").

    Failures of one name share an episode, which a success resolves. With a tool's `arguments` and
    `output` (text, JSON data or an exception), repetition can be told from progress; only short
    digests of them are kept. Calls with the same `batch` were issued together. Beside an output,
    `ok` may be None for "not known". A plain success with nothing to resolve returns `state`.
    """
    checks.instance("state", state, State)
    source, name = subject(tool, model)
    ok = verdict(ok, has_output=output is not None)
    details = digested(source, name, ok, arguments, output)
    return record(state, source, name, ok, details, batch_name(batch))


def record(
    state: State, source: Source, name: str, ok: bool | None, details: Digests, batch: str | None
) -> State:
    """`observe`, from arguments that have been checked and digested."""
    episode = open_failure(state, source, name)
    if is_plain(source, details, state.session):
        if ok is False:
            return _fail(state, source, name, episode)
        return _recover(state, episode) if ok and episode else state

    made, result, errors = details
    if ok is False and result is None:
        result = digests.EMPTY
    made = made or digests.of_call(name, None)
    call = Call(digests.digest(name), made, result, errors, ok, 0.0, False)
    session = rule.advance(state, call, batch and digests.digest(batch))
    earlier = rule.before_batch(session)
    if ok is False:
        if rule.has_returned(call, earlier):
            state = _end_relief(state, name)
        state = _fail(state, source, name, episode, up_to=max(session.level, ROUTINE))
        session = edit_session(session, episode_id=state.episodes[-1].id)
    elif ok and episode and not (session.level and rule.proves_nothing(call.tool, earlier)):
        state = _recover(state, episode)
    return rule.file(state, session)


def is_plain(source: Source, details: Digests, session: str | None) -> bool:
    return source == "model" or (session is None and not any(details))


def subject(tool: object, model: object) -> tuple[Source, str]:
    """What was called, and its name."""
    source, name = either(tool, model)
    return source, checks.name(source, name)


def either(tool: object, model: object) -> tuple[Source, object]:
    """Whichever of the two was given, yet to be checked."""
    if (tool is None) == (model is None):
        raise InvalidInput("give exactly one of tool and model")
    return ("model", model) if tool is None else ("tool", tool)


def verdict(ok: object, *, has_output: bool) -> bool | None:
    return None if ok is None and has_output else checks.flag("ok", ok)


def digested(
    source: Source, name: str, ok: bool | None, arguments: object, output: object
) -> Digests:
    call = None if arguments is None or source == "model" else digests.of_call(name, arguments)
    if output is None:
        return call, None, None
    return call, *digests.of_output(output, failed=ok is False)


def batch_name(batch: object) -> str | None:
    if batch is None or isinstance(batch, str):
        return checks.optional_name("batch", batch)
    return str(checks.count("batch, if it is not text,", batch, 0))


def open_failure(state: State, source: Source, name: str) -> Episode | None:
    for episode in reversed(state.episodes):
        if episode.cause == name and episode.source == source and episode.is_open:
            return episode
    return None


def _fail(
    state: State, source: Source, name: str, known: Episode | None, up_to: float | None = None
) -> State:
    episode = history.recurred(known) if known else history.begin(state, source, name)
    temperament, label = state.temperament, FAILURE_FEELINGS[source]
    step = rule.stretched(_STEP, temperament.patience)
    reached = min(mix(level(state, label, episode.id), CEILING, step), up_to or 1.0)
    return impact(
        state,
        edit_episode(episode, detailed=up_to is not None),
        {label: reached},
        GAINS["failure"],
        target=blend(vector(temperament.baseline), aim(temperament, label), 0.5),
    )


def _recover(state: State, episode: Episode) -> State:
    burden = level(state, FAILURE_FEELINGS[episode.source], episode.id)
    return impact(
        history.lower(state, episode.id, {}),
        edit_episode(episode, resolved_at=now(state)),
        {"relief": _RELIEF_SHARE * max(burden, _LEAST_RELIEVED)},
        GAINS["recovery"],
        # Relief's own warmth and curiosity are low: a flaky tool would slowly dull the agent.
        target=aim(state.temperament, "relief")[:3] + vector(state.temperament.baseline)[3:],
    )


def _end_relief(state: State, tool: str) -> State:
    """The recovery was none."""
    ids = {e.id for e in state.episodes if e.source == "tool" and e.cause == tool}
    return history.without(state, lambda f: f.name == "relief" and f.episode_id in ids)
