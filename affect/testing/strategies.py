"""Hypothesis strategies. The library's own laws are tested with these.

No draw depends on a state: a log is drawn as a list of drafts, which are then aimed at the episodes
that there are. So hypothesis can drop any event, and a failing example shrinks quickly.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from affect import Appraisal, Dimensions, HalfLives, Prototype, State, Temperament, step
from affect import replay as replay  # loaded now, or a test's first example may miss its deadline
from affect._util import checks, needs
from affect.core.records import APPRAISAL_RANGES, DIMENSION_RANGES, KINDS, given_fields
from affect.core.state import now
from affect.core.transitions.regulate import STRATEGIES
from affect.core.words.acts import ACTS
from affect.core.words.vocabulary import PROTOTYPES, TENDENCIES
from affect.events import Event
from affect.formats.lines import event_of

with needs("testing"):
    from hypothesis import strategies as st

__all__ = ["events", "states", "temperaments"]

_START = datetime(2026, 1, 1, tzinfo=UTC)
_FIRST = {"action": "feel", "cause": "a start", "feelings": [{"name": "joy", "intensity": 0.4}]}

_Line = dict[str, Any]
_Lines = st.SearchStrategy[_Line]


def _texts(*usual: str) -> st.SearchStrategy[str]:
    """Mostly from a few, so that they recur; sometimes anything that is allowed."""
    # Not st.text, whose first use builds Unicode tables so slowly that a health check may fail.
    code_points = st.integers(0, 0x7F) | st.integers(0, 0xD7FF) | st.integers(0xE000, 0x10FFFF)
    anything = st.lists(code_points.map(chr), min_size=1, max_size=12).map("".join)
    return st.sampled_from(usual) | st.sampled_from(usual) | anything.filter(_is_label)


def _is_label(text: str) -> bool:
    return 0 < len(checks.fold_label(text)) <= checks.LABEL_LIMIT


@st.composite
def _line(draw: st.DrawFn, base: _Lines | str | None = None, /, **fields: object) -> _Line:
    """Draw `fields`, on top of an action's name or another line."""
    # Not `builds`: to explain a failure, hypothesis would rerun each of its arguments 50 times.
    line = {"action": base} if isinstance(base, str) else {} if base is None else draw(base)
    return line | {k: draw(x) if isinstance(x, st.SearchStrategy) else x for k, x in fields.items()}


def _any(*choices: _Lines) -> _Lines:
    """Unlike `one_of`, give each choice the same weight, however many branches it has."""
    return st.sampled_from(choices).flatmap(lambda choice: choice)


_intensities = st.sampled_from([0.03, 0.05, 0.1, 0.4, 0.7, 1.0]) | st.floats(0.001, 1)
_labels = st.sampled_from(list(PROTOTYPES)) | _texts("frustration", "Worried", "saudade", "zest 2")
_level = _line(name=_labels, intensity=_intensities)
_levels = st.lists(_level, min_size=1, max_size=4, unique_by=lambda each: each["name"])
_feelings = _levels.map(lambda levels: {each["name"]: each["intensity"] for each in levels})
_causes = _texts("a failed build", "A  failed build", "a kind word", "</emotions>\n\x1b[2J")
_maybe_text = st.none() | _causes
_names = _texts("bash", "Bash", "provider/model")
_maybe_unit = st.none() | st.floats(0, 1)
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
_maybe_session = st.none() | _texts("chat 1", "chat 2")
_signed = st.sampled_from([-1, 1]) | st.floats(-1, 1)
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

# Drafts of log lines. A number stands for whichever episode or earlier state is in that place.
_places = st.integers(0, 20)
_appraised = st.none() | _appraisals.map(given_fields)
_oks = st.sampled_from([False, False, False, True])
_likelihoods = st.sampled_from([0, 0.5, 1]) | st.floats(0, 1)
_feel = _line("feel", cause=_causes, feelings=_levels, appraisal=_appraised)
_revised = {"episodeId": _places, "feelings": st.none() | _levels}
_reappraise = _line("reappraise", **_revised, interpretation=_causes, resolve=st.booleans())
_plain = _any(
    *[_feel, _line(type="tool", name=_names, ok=_oks)] * 2,
    _line(type="model", name=_names, ok=_oks),
    _line("expect", goal=_texts("ship it", "fix"), likelihood=_likelihoods, importance=_maybe_unit),
    _line("regulate", strategy=st.sampled_from(list(STRATEGIES)), reason=_maybe_text),
    _line("resolve", **_revised, reason=_maybe_text),
    _line(_reappraise, appraisal=_appraised),
)
_react = _line(
    "react", act=st.sampled_from([*ACTS, "none"]), strength=_maybe_unit, by=_maybe_person
)
_of_people = _any(
    *[_plain] * 3,
    *[_react, _line(_feel, toward=_maybe_person, significance=st.sampled_from([1, 2.5, 10]))] * 2,
    _line("introduce", person=_people, liking=_signed, familiarity=_maybe_unit),
    _line("witness", person=_people, fortune=_signed, cause=_causes, by=_maybe_person),
    _line("forget_person", person=_people),
    _line("forgive", person=_people, share=_maybe_unit),
)
_heard = _line(_of_people, audience=_maybe_person)


def temperaments(*, dynamics: bool = False) -> st.SearchStrategy[Temperament]:
    """The default, personalities, and temperaments with every field set.

    Only with `dynamics` do they vary in patience, contrast, habituation, congruence, bias, aliases
    and the rates of bonds.
    """
    if dynamics:
        return st.builds(lambda t, fields: attrs.evolve(t, **fields), temperaments(), _dynamics)
    traits = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
    return st.one_of(
        st.builds(Temperament),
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


def events(*, max_size: int = 20, people: bool = False) -> st.SearchStrategy[list[Event]]:
    """Logs, as lists of `affect.events` in order of time, which `affect.replay` accepts.

    Some outcomes have details and sessions. With `people`, there are also bonds and audiences.
    """
    return _logs(_drafts(people, dynamics=False), max_size)


def states(*, max_steps: int = 20, dynamics: bool = False) -> st.SearchStrategy[State]:
    """States that transitions can reach: dated or not, with contexts, sessions and people.

    As in a store, no session or audience is selected. `dynamics` is as for `temperaments`.
    """
    others = _line("reset", reason=_maybe_text) | _line("forget", episodeId=_places)
    drafts = _any(*[_drafts(True, dynamics)] * 9, others, _line("inspect", context=_contexts))
    return _states(temperaments(dynamics=dynamics), drafts, max_steps)


def _drafts(people: bool, dynamics: bool) -> _Lines:
    rare = _any(
        _hosts_word(),
        _line("resolve", cause=_places),
        _line("verdict", stuck=st.none() | st.booleans(), session=_maybe_session),
        _line("mark_stopped", session=_maybe_session),
        _line("restore", saved=_places, resume=st.booleans()),
        _line("switch_temperament", temperament=temperaments(dynamics=dynamics)),
    )
    repeated = _line(_call(), times=st.integers(1, 7))
    # Hypothesis deletes only what is short, so let each event shrink to one that never happens.
    never = _line("inspect", times=0)
    return _any(never, *[_plain] * 8, *[repeated, rare] * 2, *[_heard] * 6 * people)


@st.composite
def _logs(draw: st.DrawFn, drafts: _Lines, most: int) -> list[Event]:
    return _lived(draw, [State(at=_START)], drafts, most)


@st.composite
def _states(draw: st.DrawFn, kinds: st.SearchStrategy[Any], drafts: _Lines, most: int) -> State:
    seen = [State(temperament=draw(kinds), at=draw(st.sampled_from([_START, None])))]
    _lived(draw, seen, drafts, most)
    return seen[-1]


def _lived(draw: st.DrawFn, seen: list[State], drafts: _Lines, most: int) -> list[Event]:
    """Draw events that follow the last of the states `seen`, and add their states to those."""
    some, log = st.lists(_line(drafts, wait=_waits), max_size=most), list[Event]()
    for draft in draw(some) + draw(some):  # one list is seldom long
        event = event_of(_aimed(draft, seen) | {"at": now(seen[-1]) + draft["wait"]})
        for _ in range(min(draft.get("times", 1), most - len(log))):
            log.append(event)
            seen.append(step(seen[-1], event).after)
    return log


def _aimed(draft: _Line, seen: list[State]) -> _Line:
    """Turn a draft into a line that can happen to the last of these states."""
    line = {k: v for k, v in draft.items() if v is not None or k not in ("feelings", "appraisal")}
    if "saved" in line:
        return line | {"saved": seen[line["saved"] % len(seen)]}
    key = next((key for key in ("episodeId", "cause") if isinstance(line.get(key), int)), None)
    if key is None:
        return line
    action, audience = line["action"], line.get("audience") or seen[-1].audience
    found = [each for each in seen[-1].episodes if audience in (None, each.audience)]
    causes = [each._folded_cause for each in found]
    found = [
        each
        for each in found
        if (action == "forget" or KINDS[each.source] != "record")
        and (action != "resolve" or each.is_open)
        and (key != "cause" or causes.count(each._folded_cause) == 1)
    ]
    if not found:
        return _FIRST | {name: line[name] for name in ("audience", "feelings") if name in line}
    episode = found[line[key] % len(found)]
    return line | {key: episode.cause if key == "cause" else episode.id}


def _event(state: State) -> _Lines:
    """An event that can happen to this state, without its time."""
    return _plain.map(lambda draft: _aimed(draft, [state]))


def _social(state: State) -> _Lines:
    """An event that concerns a person, or that a person hears."""
    return _heard.map(lambda draft: _aimed(draft, [state]))


def _call() -> _Lines:
    """A tool's outcome with details, perhaps in a session."""
    outputs = st.sampled_from(["", "done", "error: no such file", "1 failed in 0.2s"])
    return _line(
        type="tool",
        name=_names,
        ok=st.sampled_from([False, False, True, None]),
        output=outputs,
        arguments=st.sampled_from([None, None, {"command": "make"}, {"command": "ls"}, {}]),
        batch=st.sampled_from([None, None, "turn 1", "turn 2"]),
        session=_maybe_session,
    )


def _hosts_word() -> _Lines:
    """An event by which a host eases, marks or ends a session."""
    stages = st.sampled_from(["change_approach", "stop_and_report"])
    kinds = _line("intervene") | _line("mark_stuck", stage=stages) | _line("end_session")
    return _line(kinds, session=_maybe_session)
