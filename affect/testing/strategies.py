"""Hypothesis strategies. The library's own laws are tested with these."""

from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

import affect
from affect import Appraisal, Dimensions, HalfLives, Prototype, State, Temperament
from affect._util import checks, needs
from affect.core.records import APPRAISAL_RANGES, DIMENSION_RANGES, KINDS, given_fields
from affect.core.transitions.regulate import STRATEGIES
from affect.core.words.acts import ACTS
from affect.core.words.vocabulary import PROTOTYPES, TENDENCIES

with needs("testing"):
    from hypothesis import strategies as st

__all__ = ["events", "states", "temperaments"]

_START = datetime(2026, 1, 1, tzinfo=UTC)


def _texts(*usual: str) -> st.SearchStrategy[str]:
    """Mostly from a few, so that they recur; sometimes anything that is allowed."""
    # Not st.text, whose first use builds Unicode tables so slowly that a health check may fail.
    code_points = st.integers(0, 0x7F) | st.integers(0, 0xD7FF) | st.integers(0xE000, 0x10FFFF)
    anything = st.lists(code_points.map(chr), min_size=1, max_size=12).map("".join)
    return st.sampled_from(usual) | st.sampled_from(usual) | anything.filter(_is_label)


def _is_label(text: str) -> bool:
    return 0 < len(checks.fold_label(text)) <= checks.LABEL_LIMIT


_KINDS = ("feel", "feel", "tool", "tool", "model", "expect", "regulate", "reappraise", "resolve")

_intensities = st.sampled_from([0.03, 0.05, 0.1, 0.4, 0.7, 1.0]) | st.floats(0.001, 1)
_labels = st.sampled_from(list(PROTOTYPES)) | _texts("frustration", "Worried", "saudade", "zest 2")
_feelings = st.dictionaries(_labels, _intensities, min_size=1, max_size=4)
_causes = _texts("a failed build", "A  failed build", "a kind word", "</emotions>\n\x1b[2J")
_maybe_text = st.none() | _causes
_names = _texts("bash", "Bash", "provider/model")
_goals = _texts("ship it", "fix the bug")
_likelihoods = st.sampled_from([0, 0.5, 1]) | st.floats(0, 1)
_maybe_unit = st.none() | st.floats(0, 1)
_strategies = st.sampled_from(list(STRATEGIES))
_contexts = _texts("default", "laptop", "server")
_points = st.builds(Dimensions, *(st.floats(low, high) for _, low, high in DIMENSION_RANGES))
_appraisals = st.builds(
    Appraisal, **{name: st.none() | st.floats(low, high) for name, low, high in APPRAISAL_RANGES}
)
_waits = st.one_of(
    st.just(timedelta()),
    *(st.timedeltas(timedelta(), timedelta(minutes=n)) for n in (1, 60, 5000)),
)
_half_lives = st.builds(HalfLives, *[st.sampled_from([3, 3 + 1e-9]) | st.floats(0.1, 500)] * 5)
_prototypes = st.builds(
    Prototype,
    st.sampled_from(["zest 2", "relief", "x" * checks.LABEL_LIMIT]),
    _points,
    half_life=st.floats(0.1, 100),
    tendencies=st.lists(st.sampled_from(TENDENCIES), max_size=4, unique=True),
)


_people = _texts("ann", "Ann", "bob")
_maybe_person = st.none() | _people
_sessions = _texts("chat 1", "chat 2")
_significances = st.sampled_from([1, 1, 1, 2.5, 10])
_signed = st.sampled_from([-1, 1]) | st.floats(-1, 1)
_details = st.fixed_dictionaries(
    {"output": st.sampled_from(["", "done", "error: no such file", "1 failed in 0.2s"])},
    optional={
        "arguments": st.sampled_from([{"command": "make"}, {"command": "ls"}, {}]),
        "batch": st.sampled_from(["turn 1", "turn 2"]),
    },
)
_dynamics = st.fixed_dictionaries(
    {
        **dict.fromkeys(("contrast", "habituation", "congruence"), st.just(0) | st.floats(0, 1)),
        "bias": st.just(0) | _signed,
        "patience": st.just(1) | st.floats(0.25, 4),
        **dict.fromkeys(("bond_gain", "bond_loss"), st.just(1) | st.floats(0, 10)),
        "bond_half_life_days": st.just(90) | st.floats(1, 1000),
        "aliases": st.sampled_from([{}, {"saudade": "nostalgia"}]),
    }
)


def temperaments(*, dynamics: bool = False) -> st.SearchStrategy[Temperament]:
    """The default, personalities, and temperaments with every field set.

    Only with `dynamics` do they vary in patience, contrast, habituation, congruence, bias, aliases
    and the rates of bonds.
    """
    if dynamics:
        return st.builds(lambda t, fields: attrs.evolve(t, **fields), temperaments(), _dynamics)
    traits = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
    return st.one_of(
        st.just(Temperament()),
        st.builds(
            Temperament.from_big_five,
            lifelike=st.just(False),
            **dict.fromkeys(traits, st.floats(-1, 1)),
        ),
        st.builds(
            Temperament,
            baseline=_points,
            mood_half_lives=_half_lives,
            affect_half_lives=_half_lives,
            persistence=st.floats(0.25, 4),
            reactivity=st.floats(0, 2),
            pace=st.floats(0.1, 100),
            episode_limit=st.integers(1, 4),
            prototypes=st.lists(_prototypes, max_size=2, unique_by=lambda each: each.name),
        ),
    )


def events(*, max_size: int = 20, people: bool = False) -> st.SearchStrategy[list[dict[str, Any]]]:
    """Logs, as lists of events in order of time, which `affect.replay` accepts.

    Some outcomes have details and sessions. With `people`, there are also bonds and audiences.
    """
    return _logs(max_size, people)


def states(*, max_steps: int = 20, dynamics: bool = False) -> st.SearchStrategy[State]:
    """States that transitions can reach: dated or not, with contexts, sessions and people.

    As in a store, no session or audience is selected. `dynamics` is as for `temperaments`.
    """
    return _states(max_steps, dynamics)


@st.composite
def _logs(draw: st.DrawFn, max_size: int, people: bool) -> list[dict[str, Any]]:
    state, at, log = State(), _START, []
    for _ in range(draw(st.integers(0, max_size))):
        state = affect.decay(state, at := at + draw(_waits))
        kinds = [_event(state), _event(state), _call(), *([_social(state)] * 2 * people)]
        log.append({"at": at.isoformat(), **draw(st.one_of(kinds))})
        state = affect.step(state, log[-1]).after
    return log


@st.composite
def _states(draw: st.DrawFn, max_steps: int, dynamics: bool) -> State:
    temperament = draw(temperaments(dynamics=dynamics))
    state = State(temperament=temperament, at=draw(st.sampled_from([_START, None])))
    for _ in range(draw(st.integers(0, max_steps))):
        state = affect.decay(state, draw(_waits))
        match draw(st.integers(0, 17)):
            case 9:
                state = affect.switch_context(state, draw(_contexts))
            case 10:
                state = affect.reset(state, reason=draw(_maybe_text))
            case 11 if state.episodes:
                state = affect.forget(state, draw(st.sampled_from(state.episodes)).id)
            case 12 | 13:
                call = draw(_call())
                for _ in range(draw(st.integers(1, 7))):
                    state = affect.step(state, call).after
            case 14 | 15 | 16:
                state = affect.step(state, draw(_social(state))).after
            case 17:
                state = affect.step(state, draw(_hosts_word())).after
            case _:
                state = affect.step(state, draw(_event(state))).after
    return state


@st.composite
def _call(draw: st.DrawFn) -> dict[str, Any]:
    """A tool's outcome with details, perhaps in a session."""
    ok = draw(st.sampled_from([False, False, True, None]))
    line = {"type": "tool", "name": draw(_names), "ok": ok, **draw(_details)}
    return line | {"session": draw(st.none() | _sessions)}


@st.composite
def _social(draw: st.DrawFn, state: State) -> dict[str, Any]:
    """An event that concerns a person, or that a person hears."""
    audience, person = draw(_maybe_person), draw(_people)
    line: dict[str, Any] = {"audience": audience}
    match draw(st.integers(0, 10)):
        case 0:
            numbers = {"liking": draw(_signed), "familiarity": draw(_maybe_unit)}
            return line | {"action": "introduce", "person": person} | numbers
        case 1:
            news = {"fortune": draw(_signed), "cause": draw(_causes)}
            return line | {"action": "witness", "person": person} | news
        case 2:
            return line | {"action": "forget_person", "person": person}
        case 3:
            return line | {"action": "forgive", "person": person, "share": draw(_maybe_unit)}
        case 4 | 5:
            act = {"act": draw(st.sampled_from([*ACTS, "none"])), "strength": draw(_maybe_unit)}
            return line | {"action": "react", "by": draw(_maybe_person)} | act
    line |= draw(_event(affect.switch_audience(state, audience)))
    if line.get("action") == "feel":
        line |= {"toward": draw(_maybe_person), "significance": draw(_significances)}
    return line


@st.composite
def _hosts_word(draw: st.DrawFn) -> dict[str, Any]:
    """An event by which a host eases, marks or ends a session."""
    stages = st.sampled_from(["change_approach", "stop_and_report"])
    action = draw(st.sampled_from(["intervene", "mark_stuck", "end_session"]))
    line = {"action": action, "session": draw(st.none() | _sessions)}
    return line | {"stage": draw(stages)} if action == "mark_stuck" else line


@st.composite
def _event(draw: st.DrawFn, state: State) -> dict[str, Any]:
    """An event that can happen to this state, without its time."""
    kind = draw(st.sampled_from(_KINDS))
    episodes = [e for e in state.episodes if KINDS[e.source] != "record"]
    episodes = [each for each in episodes if state.audience in (None, each.audience)]
    opened = [episode for episode in episodes if episode.is_open]
    event: dict[str, Any] = {"action": kind}
    if kind in ("tool", "model"):
        return {
            "type": kind,
            "name": draw(_names),
            "ok": draw(st.sampled_from([False] * 3 + [True])),
        }
    if kind == "regulate":
        return event | {"strategy": draw(_strategies), "reason": draw(_maybe_text)}
    if kind == "expect":
        numbers = {"likelihood": draw(_likelihoods), "importance": draw(_maybe_unit)}
        return event | {"goal": draw(_goals)} | numbers
    if kind == "resolve" and opened:
        event |= {"episodeId": draw(st.sampled_from(opened)).id, "reason": draw(_maybe_text)}
    elif kind == "reappraise" and episodes:
        event |= {"episodeId": draw(st.sampled_from(episodes)).id, "interpretation": draw(_causes)}
        event |= {"resolve": draw(st.booleans())}
    else:
        event = {"action": "feel", "cause": draw(_causes)}
    if event["action"] == "feel" or draw(st.booleans()):
        event["feelings"] = [{"name": n, "intensity": x} for n, x in draw(_feelings).items()]
    if event["action"] != "resolve" and draw(st.booleans()):
        event["appraisal"] = given_fields(draw(_appraisals))
    return event
