"""The outcomes of tool and model calls: failures frustrate, and recovery relieves.

Every outcome also goes to its session, where `stuck/rule.py` alone says who is stuck.
"""

from affect._util import checks
from affect.core.mechanics import history
from affect.core.mechanics.impact import GAINS, blend, impact, mix
from affect.core.mechanics.levels import cap, relevel
from affect.core.records import Episode, Source, vector
from affect.core.sessions import CEILING
from affect.core.state import State, current, level, now
from affect.core.stuck import digests, rule
from affect.core.stuck.rule import Digests, Outcome
from affect.core.temperament import target_of
from affect.core.unchecked import edit_episode
from affect.errors import InvalidInput

FAILURE_FEELINGS: dict[Source, str] = {"tool": "frustration", "model": "concern"}

# Each failure closes a third of the gap to the ceiling: 0.2, 0.33, 0.42, 0.48, 0.52, 0.55, ...
_STEP = 1 / 3
ROUTINE = 0.2  # what failures give for as long as their session is not stuck
_RELIEF_SHARE, _LEAST_RELIEVED = 0.4, 0.2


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
    `ok` may be None for "not known". A success without details, and with nothing to resolve or
    ease, returns `state` itself. So does any call of the `emotions` tool.
    """
    checks.instance("state", state, State)
    source, name = check_callee(tool, model)
    ok = check_ok(ok, has_output=output is not None)
    details = digested(source, name, ok, arguments, output)
    return record(state, Outcome(source, name, ok, details, batch_name(batch)))


def record(state: State, outcome: Outcome) -> State:
    source, name = outcome.source, outcome.name
    verdict = rule.weigh(state, outcome)
    episode = open_failure(state, source, name)
    if verdict.ok is False:
        if verdict.is_relapse:
            state = _remove_relief(state, name)
        episode = history.occur(state, episode, source, name)
        episode = edit_episode(episode, detailed=any(outcome.details))
        state = _fail(state, episode, up_to=max(verdict.level, ROUTINE))
        return rule.keep(state, verdict, episode.id if source == "tool" else None)
    if episode and verdict.is_recovery:
        state = _recover(state, episode)
    return rule.keep(state, verdict)


def check_callee(tool: object, model: object) -> tuple[Source, str]:
    """Return what was called, "tool" or "model", and its name."""
    source, name = tool_or_model(tool, model)
    return source, checks.name(source, name)


def tool_or_model(tool: object, model: object) -> tuple[Source, object]:
    """Return whichever of the two was given, without checking the name."""
    if (tool is None) == (model is None):
        raise InvalidInput("give exactly one of tool and model")
    return ("model", model) if tool is None else ("tool", tool)


def check_ok(ok: object, *, has_output: bool) -> bool | None:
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
        if episode.resolved_at is None and episode.cause == name and episode.source == source:
            return episode
    return None


def _fail(state: State, episode: Episode, up_to: float) -> State:
    temperament, label = state.temperament, FAILURE_FEELINGS[episode.source]
    step = rule.scaled_step(_STEP, temperament.patience)
    reached = min(mix(level(state, label, episode.id), CEILING, step), up_to)
    target = blend(vector(temperament.baseline), target_of(temperament, label), 0.5)
    # A failure must not cheer an agent that is lower than the target already.
    target[0] = min(target[0], current(state).dimensions.valence)
    return impact(state, episode, {label: reached}, GAINS["failure"], target=target)


def _recover(state: State, episode: Episode) -> State:
    burden = level(state, FAILURE_FEELINGS[episode.source], episode.id)
    return impact(
        cap(state, episode.id, {}),
        edit_episode(episode, resolved_at=now(state)),
        {"relief": _RELIEF_SHARE * max(burden, _LEAST_RELIEVED)},
        GAINS["recovery"],
        # Relief's own warmth and curiosity are low: a flaky tool would slowly dull the agent.
        target=target_of(state.temperament, "relief")[:3] + vector(state.temperament.baseline)[3:],
    )


def _remove_relief(state: State, tool: str) -> State:
    """Remove the relief of an earlier recovery: the tool failed again."""
    ids = {e.id for e in state.episodes if e.source == "tool" and e.cause == tool}
    return relevel(
        state, lambda f, level: 0.0 if f.name == "relief" and f.episode_id in ids else level
    )
