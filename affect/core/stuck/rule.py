"""The rule for being stuck: how each call moves its session's level.

The numbers were chosen on real runs; `benchmarks/loops.py` scores them.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from affect._util import checks
from affect._util.editors import editor
from affect.core.records import Source
from affect.core.sessions import CEILING, JUDGED, WINDOW, Call, Repeat, Session
from affect.core.state import State, between, now
from affect.core.stuck import digests
from affect.core.stuck.digests import EMPTY, UNKNOWN
from affect.core.stuck.sessions import at_level, keep_session, selected_or_new
from affect.core.stuck.stages import CHANGE_FROM, is_stopped, selected, stage_at
from affect.core.unchecked import edit_session

Digests = tuple[str | None, str | None, str | None]  # of the call, its result and its errors

# The share of the gap to the ceiling that a call closes.
_SAME_FAILURE, _NEW_FAILURE, _SAME_SUCCESS = 1 / 2, 1 / 6, 1 / 3
_UNSURE_UP_TO = 0.48  # failures that are not exact repeats never say stop
_EASED = 0.05  # the share of the level that any other success takes away
POLLING = 20.0  # seconds; after such a pause, a repeat is a fresh look
_STALE_CALLS = 50  # in a row with nothing new, whatever the pauses
_STALE_LEVEL = CHANGE_FROM + 0.02  # so low that the first news clears it

OWN_TOOL = "emotions"
_OWN_TOOL = re.compile(rf"(?i)(?:.+__|mcp__[^_]+_|.*affect[_.:/])?{OWN_TOOL}")  # as hosts name it

_repeated = partial(editor(Repeat, "name", "count", "since"), None)
_with_repeat = editor(Session, "repeat")


def is_own_tool(name: str | None) -> bool:
    """Say whether a tool is ours. Its outcomes never count, or a model could clear its alarm."""
    return bool(name and _OWN_TOOL.fullmatch(name))


class Outcome(NamedTuple):
    """One call of a "tool" or a "model", checked and digested."""

    source: Source
    name: str
    ok: bool | None
    details: Digests = (None, None, None)
    batch: str | None = None
    at: datetime | timedelta | None = None  # its own time, which may lie before the state's

    @property
    def is_bare_success(self) -> bool:
        return bool(self.ok) and not any(self.details)

    def as_call(self) -> Call:
        made, result, errors = self.details
        if self.ok is False and made and result is None:
            result = EMPTY
        tool, bare = digests.of_name(self.name)
        return Call(tool, made or bare, result, errors, self.ok, 0, 0)


class Finding(NamedTuple):
    """What one outcome means."""

    session: Session | None  # as it is after the outcome, or None if there is nothing to record
    ok: bool | None
    level: float = 0.0  # of the tools or of the model, whichever was called
    is_recovery: bool = False  # a success that ends that name's failures
    is_relapse: bool = False  # a failure that was seen before


def weigh(state: State, outcome: Outcome) -> Finding:
    """Say what one outcome means for the selected session."""
    if outcome.source == "model":
        return _judge_model(state, outcome.name, outcome.ok)
    if is_own_tool(outcome.name):
        return Finding(None, None)
    if outcome.is_bare_success:
        return _judge_bare_success(state, outcome.name)
    return _judge_tool(state, outcome)


def keep(state: State, verdict: Finding, episode_id: str | None = None) -> State:
    """Store a verdict's session, with the episode of the tool's failure if there is one."""
    if (session := verdict.session) is None:
        return state
    return keep_session(
        state, edit_session(session, episode_id=episode_id) if episode_id else session
    )


def judge_call(
    state: State,
    tool: str,
    ok: bool | None,
    details: Digests,
    batch: str | None,
    at: datetime | None = None,
) -> State:
    """Move the selected session by one tool call, and leave the feelings alone."""
    return keep(state, weigh(state, Outcome("tool", tool, ok, details, batch, at)))


def repeated_calls(session: Session) -> list[int]:
    """Return the places of the session's latest call and of the earlier calls that it repeats."""
    if not session.calls:
        return []
    earlier, call = session.calls[:-1], session.calls[-1]
    places = [len(earlier)]
    if call.ok is not False and _last_made(call, earlier) is None:  # as for most calls
        return places
    for place in reversed(range(len(earlier))):
        each = earlier[place]
        if call.ok is False:
            if (each.ok is False or each.errors) and _are_alike(each, call):
                places.append(place)
            elif each.ok and each.call == call.call:  # it worked then, so this is a new loop
                break
        elif session.calls[place + 1].pause >= POLLING:
            break
        elif each.call == call.call:
            if each.result != call.result:
                break
            places.append(place)
    return places[::-1]


def scaled_step(share: float, patience: float) -> float:
    """Scale a step so that `patience` steps equal one normal step."""
    return share if patience == 1 else 1 - (1 - share) ** (1 / patience)


def _judge_model(state: State, name: str, ok: bool | None) -> Finding:
    """Count failures in a row, whatever they say. Any model's success ends the count."""
    known = selected(state)
    if ok is None or (ok and not (known and known.model_level)):
        return Finding(None, ok, is_recovery=bool(ok))
    session = selected_or_new(state)
    if ok:
        return Finding(edit_session(session, model_level=0.0, model_repeat=None), ok, 0.0, True)
    before = session.model_repeat
    share = _SAME_FAILURE if before else _NEW_FAILURE
    level = _closer(session.model_level, share, state.temperament.patience)
    repeat = _once_more(before, name) if before else _repeated(name, 1, now(state))
    return Finding(edit_session(session, model_level=level, model_repeat=repeat), ok, level)


def _judge_bare_success(state: State, name: str) -> Finding:
    """Judge a success without details. It starts that tool's count again, and is not kept."""
    known = selected(state)
    if known is None:
        return Finding(None, True, is_recovery=True)
    tool, made = digests.of_name(name)
    patience = state.temperament.patience

    def is_over(each: Call) -> bool:
        # At a stop, a failure with arguments is over only when that very call succeeds.
        return each.call == made if known.stopped else each.tool == tool

    over = [each for each in known.calls if each.ok is False and is_over(each)]
    calls = tuple(each for each in known.calls if each not in over) if over else known.calls
    # Not below one failure's level, so that a healthy run soon has nothing to write.
    level = max(_eased(known.level, patience), min(known.level, _closer(0, _NEW_FAILURE, patience)))
    # A stop ends only if these very failures were a loop.
    was_the_loop = not known.stopped or stage_at(_level_of_failures(over, patience), False)
    if has_recovered := bool(over and was_the_loop):
        level = min(level, _level_of_failures(calls, patience))
    stopped = known.stopped and is_stopped(level, was_stopped=True)
    is_recovery = bool(over) or not stopped
    if level == known.level and not over:
        return Finding(None, True, level, is_recovery)
    session = edit_session(at_level(selected_or_new(state), level, stopped), calls=calls, batched=0)
    if has_recovered and stage_at(level, stopped) and known.repeat and known.repeat.name == name:
        session = _with_repeat(session, None)  # another tool is the one that is stuck
    return Finding(session, True, level, is_recovery)


def _level_of_failures(calls: Sequence[Call], patience: float) -> float:
    """Work out the level that the failures among these calls give by themselves."""
    level, earlier = 0.0, list[Call]()
    for call in calls:
        if call.ok is False:
            level = _after_failure(level, call, earlier, patience)
            earlier.append(call._replace(level=level))
    return level


def _judge_tool(state: State, outcome: Outcome) -> Finding:
    session, name = selected_or_new(state), outcome.name
    call, batch = outcome.as_call(), outcome.batch and digests.digest(outcome.batch)
    at = now(state) if outcome.at is None else outcome.at
    if UNKNOWN in call:
        call = _unlike_any(call, session.calls)
    was_stuck = bool(stage_at(session.level, session.stopped))
    # The calls of one batch were issued together: judge each against the session before the batch.
    if batch is None or batch != session.batch:
        earlier, together = session.calls[-WINDOW:], tuple[Call, ...]()
        level, before, was_stopped = 0.0, session.level, session.stopped
    else:
        cut = len(session.calls) - session.batched
        earlier, together = session.calls[:cut], session.calls[cut:]
        level, before, was_stopped = session.level, session.level_before, session.stopped_before
    pause = abs(between(session.called_at, at).total_seconds()) if session.calls else 0.0
    call = Call(*call[:4], _true_outcome(call, earlier), 0.0, pause)
    patience = state.temperament.patience

    stale = None
    if call.ok is False:
        reached = _after_failure(before, call, earlier, patience)
        stale = _stale(session, call, earlier, at)
    elif call.ok and _recovers(call, earlier, is_at_stop=was_stopped):
        reached = 0.0
    else:
        is_idle = _is_idle_repeat(call, earlier, together)
        reached = _closer(before, _SAME_SUCCESS, patience) if is_idle else _eased(before, patience)
        stale = _stale(session, call, earlier, at)
    is_endless = stale and stale.count >= _STALE_CALLS * patience and reached <= _STALE_LEVEL
    # Staleness neither gives a stop nor keeps one up.
    earned = max(level, 0.0 if is_endless else reached)
    stopped = is_stopped(earned, was_stopped=was_stopped)
    reached = _STALE_LEVEL if is_endless else reached

    level = max(level, reached)
    together = (*together, Call(*call[:5], reached, pause))[-WINDOW:]
    session = edit_session(
        session,
        called_at=at,
        level=level,
        stopped=stopped,
        calls=earlier + together,
        batch=batch,
        batched=len(together),
        level_before=before,
        stopped_before=was_stopped,
        stale=stale,
        must_stop=session.must_stop and stopped,
        calls_since_spoken=min(session.calls_since_spoken + 1, JUDGED),
        calls_until_judge=max(session.calls_until_judge - 1, 0),
    )
    # A call that was issued at the stop, and is no progress, repeats one from an earlier batch.
    is_at_stop = stopped and was_stopped and reached >= before
    if is_at_stop and repeated_calls(session)[0] < len(earlier):
        session = edit_session(session, must_stop=True)
    if stale and is_endless:
        session = _with_repeat(session, _repeated(name, stale.count, stale.since))
    elif not was_stuck or call.ok is False or reached > before:
        session = _with_repeat(session, _repeat(session, name, was_stuck=was_stuck))
    is_in_doubt = reached and (was_stopped or _succeeded_between_same_failures(call.tool, earlier))
    is_relapse = call.ok is False and any(e.ok is False and _are_alike(e, call) for e in earlier)
    return Finding(session, call.ok, level, bool(call.ok and not is_in_doubt), is_relapse)


def _unlike_any(call: Call, earlier: Sequence[Call]) -> Call:
    """Replace a digest that could not be made by one that no earlier call has."""
    unique = digests.digest("?" + "".join(f"{each.call}{each.result}" for each in earlier))
    made, result = (unique if each == UNKNOWN else each for each in (call.call, call.result))
    return call._replace(call=made or unique, result=result)


def _stale(
    session: Session, call: Call, earlier: Sequence[Call], at: datetime | timedelta
) -> Repeat | None:
    """Count the calls in a row that gave what the same call had given before."""
    for each in earlier:
        if each.call == call.call and each.result == call.result is not None:
            return _once_more(session.stale, None) if session.stale else _repeated(None, 1, at)
    return None


def _true_outcome(call: Call, earlier: Sequence[Call]) -> bool | None:
    """Take a "success" that reads as an error for a failure, once it repeats."""
    if call.ok is False or call.errors is None:
        return call.ok
    same = [each for each in earlier if each.call == call.call]
    if any(each.result == call.result for each in same):
        return False
    # A failing call whose error has changed has not recovered.
    return None if any(each.ok is False for each in same) else call.ok


def _repeat(session: Session, name: str, *, was_stuck: bool) -> Repeat:
    """Update the evidence. In a stuck session, only a longer loop replaces the known one."""
    places, known = repeated_calls(session), session.repeat
    if was_stuck and known:
        if known.name == name and len(places) > 1:
            return _once_more(known, name)
        if len(places) <= known.count:
            return known
    if len(places) == 1:
        return _repeated(name, 1, session.called_at)
    seconds = sum(each.pause for each in session.calls[places[0] + 1 :])
    return _repeated(name, len(places), session.called_at - timedelta(seconds=seconds))


def _once_more(repeat: Repeat, name: str | None) -> Repeat:
    return _repeated(name, min(repeat.count + 1, checks.COUNT_LIMIT), repeat.since)


def _after_failure(level: float, call: Call, earlier: Sequence[Call], patience: float) -> float:
    failures = [each for each in earlier if each.ok is False]
    again = [
        each
        for each in earlier
        if (each.ok is False or each.errors)
        and (each.call, each.result) == (call.call, call.result)
    ]
    if again:
        return _closer(max(level, again[-1].level), _SAME_FAILURE, patience)
    if call.result not in (None, EMPTY) and any(each.result == call.result for each in failures):
        return _closer(level, _SAME_FAILURE, patience)
    if call.errors and any(each.errors == call.errors for each in failures):
        share = _SAME_FAILURE
    elif call.result != EMPTY and _last_made(call, earlier) is None:
        share = _NEW_FAILURE
    else:  # a silent probe, or a known call whose error has changed
        return level
    return max(level, min(_closer(level, share, patience), _UNSURE_UP_TO))


def _recovers(call: Call, earlier: Sequence[Call], *, is_at_stop: bool) -> bool:
    """Say whether a success ends the failures. At a stop, only a call that kept failing can."""
    failures = [each for each in earlier if each.ok is False]
    own = [each for each in failures if each.call == call.call]
    place = _last_made(call, earlier)
    if own and place is not None and (earlier[place].ok is False or earlier[place].errors):
        alike = [each for each in failures if _are_alike(each, own[-1])]
        return not is_at_stop or max(len(own), len(alike)) > 1
    if is_at_stop:
        return False
    for each in reversed(earlier):
        if each.ok is False or each.tool == call.tool:
            is_first_since = each.ok is False and each.tool == call.tool
            return is_first_since and not _succeeded_between_same_failures(call.tool, earlier)
    return False


def _succeeded_between_same_failures(tool: str, earlier: Sequence[Call]) -> bool:
    """Say whether this tool has already succeeded between two failures that were alike."""
    seen: set[object] = set()
    before_success: set[object] = set()
    for call in earlier:
        if call.ok is False:
            if not before_success.isdisjoint(marks := _marks(call)):
                return True
            seen |= marks
        elif call.tool == tool:
            before_success |= seen
    return False


def _is_idle_repeat(call: Call, earlier: Sequence[Call], together: Sequence[Call]) -> bool:
    """Say whether a success repeats, with no wait, edit or news since to make it worth a look."""
    place = _last_made(call, earlier)
    if place is None or call.result is None or earlier[place].result != call.result:
        return False
    if any(each.pause >= POLLING for each in (*earlier[place + 1 :], *together, call)):
        return False
    previous = earlier[-1]
    is_edit = previous.call != call.call and _last_made(previous, earlier[:-1]) is None
    if is_edit and previous.ok is not False:
        return False
    return not any(_shows_news(earlier, later) for later in range(place + 1, len(earlier)))


def _shows_news(calls: Sequence[Call], place: int) -> bool:
    """Say whether a call that was made before now gave a new result, as a look at a page may."""
    call = calls[place]
    results = [each.result for each in calls[:place] if each.call == call.call]
    return call.ok is not False and not call.errors and bool(results) and call.result not in results


def _are_alike(one: Call, other: Call) -> bool:
    return not _marks(one).isdisjoint(_marks(other))


def _marks(failure: Call) -> set[object]:
    """Return what identifies a failure. Two failures are alike if they share one of these."""
    result = (failure.call, EMPTY) if failure.result in (None, EMPTY) else failure.result
    return {result, ("errors", failure.errors)} if failure.errors else {result}


def _last_made(call: Call, earlier: Sequence[Call]) -> int | None:
    """Return the place where the same call was last made."""
    made, place = call.call, len(earlier)
    for each in reversed(earlier):
        place -= 1
        if each.call == made:
            return place
    return None


def _closer(level: float, share: float, patience: float) -> float:
    return min(level + (CEILING - level) * scaled_step(share, patience), CEILING)


def _eased(level: float, patience: float) -> float:
    return level * (1 - scaled_step(_EASED, patience))
