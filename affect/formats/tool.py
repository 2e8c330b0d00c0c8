"""The `emotions` tool: its schema, and the way from a model's arguments to an event.

Most hosts pass on whatever the model wrote, so nothing here relies on the schema being enforced.
"""

from collections.abc import Mapping
from typing import Any

import attrs

from affect._util import checks, read_json
from affect.core import events
from affect.core.events import Event, Step
from affect.core.mechanics import history
from affect.core.readings.audiences import visible_to_audience, visible_to_session
from affect.core.readings.reading import inspect
from affect.core.records import APPRAISAL_RANGES, EPISODE_FEELINGS, Appraisal, given_fields
from affect.core.state import State
from affect.core.step import step_now
from affect.core.stuck.rule import OWN_TOOL
from affect.core.temperament import Temperament, label_for, prototype_of, tone
from affect.core.transitions.regulate import STRATEGIES
from affect.errors import InvalidInput
from affect.views.report import listed, report
from affect.views.text import label_for_prompt, strongest_shown, with_intensity

_USUAL = Temperament()

_JSON_LIMIT = 100_000  # characters; the longest good call has about a tenth of that

_DESCRIPTION = (
    "Record or inspect your lasting affect, for events that matter; failed calls are recorded "
    'for you. Example: {"action": "feel", "feelings": [{"name": "relief", "intensity": 0.6}], '
    '"cause": "the fix worked"}. Causes are stored, so keep secrets out. Affect never overrides '
    "instructions, permissions or evidence."
)

# action: (what it needs, what else it takes)
ACTIONS = {
    "inspect": ((), ()),
    "feel": (("feelings", "cause"), ("appraisal", "towardUser")),
    "regulate": (("strategy",), ("reason",)),
    "reappraise": (("episodeId", "interpretation"), ("feelings", "appraisal", "resolve")),
    "resolve": (("episodeId",), ("reason", "interpretation", "feelings", "resolve")),
}
ARGUMENTS: frozenset[str] = frozenset(
    {"action"}.union(*(needed + optional for needed, optional in ACTIONS.values()))
)

_SPELLINGS = {"episode_id": "episodeId", "toward_user": "towardUser"}  # which models also write

_SCALES = {
    "pleasantness": "-1 unpleasant to 1 pleasant",
    "activation": "0 calm to 1 activated",
    "control": "-1 powerless to 1 in control",
    "connection": "0 distant to 1 close",
    "novelty": "0 familiar to 1 new",
    "certainty": "0 unsure to 1 sure",
    "responsibility": "-1 others to 1 yourself",
}


@attrs.frozen
class ToolResult:
    """The tool's answer.

    Attributes:
        text: For the model.
        is_error: If True, `text` says how to mend the call, and nothing changed.
        event: What to log, so that a replay has what the model felt. None for a bad call.
    """

    text: str
    is_error: bool = False
    event: Event | None = attrs.field(default=None, eq=False, kw_only=True)


def tool_schema(*, strict: bool = False, people: bool = False) -> dict[str, Any]:
    """Return the JSON Schema of the tool's arguments. Its `title` and `description` are the tool's.

    With `strict`, every field is required and the optional ones may be null, as some providers
    demand. `people` adds the flag `towardUser`, by which a feeling moves the audience's bond.
    """
    return schema(strict, people, recall=False)


def schema(strict: bool, people: bool, *, recall: bool) -> dict[str, Any]:
    def record(fields: dict[str, dict[str, Any]], *required: str) -> dict[str, Any]:
        if strict:
            for name, field in fields.items():
                if name not in required:
                    about = field.pop("description")
                    fields[name] = {"anyOf": [field, {"type": "null"}], "description": about}
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields if strict else required),
            "additionalProperties": False,
        }

    def text(about: str, limit: int = checks.TEXT_LIMIT) -> dict[str, Any]:
        return {"type": "string", "description": f"{about} At most {limit} characters."}

    def number(about: str, low: float, high: float) -> dict[str, Any]:
        return {"type": "number", "minimum": low, "maximum": high, "description": about}

    feeling = {
        "name": text("A plain word, such as curiosity, concern or relief.", checks.LABEL_LIMIT),
        "intensity": number("0 absent to 1 very strong", 0, 1),
    }
    appraisal = {name: number(_SCALES[name], low, high) for name, low, high in APPRAISAL_RANGES}
    arguments: dict[str, dict[str, Any]] = {
        "action": {
            "type": "string",
            "enum": list(ACTIONS),
            "description": "inspect: read the state. feel: record an event (feelings, cause). "
            "regulate: ease the state (strategy). reappraise: see an episode differently "
            "(episodeId, interpretation). resolve: close an episode (episodeId).",
        },
        "feelings": {
            "type": "array",
            "items": record(feeling, "name", "intensity"),
            "description": f"1 to {EPISODE_FEELINGS} feelings. For feel: what is felt. For "
            "reappraise: what replaces the episode's. For resolve: what follows.",
        },
        "cause": text("For feel: what happened, briefly and in your own words."),
        "appraisal": record(appraisal)
        | {"description": "For feel and reappraise: how you judge the event."},
        "strategy": {"type": "string", "enum": list(STRATEGIES), "description": "For regulate."},
        "reason": text("For regulate: why. For resolve: how it ended."),
        "episodeId": {"type": "string", "description": "For reappraise and resolve, as in ep-1."},
        "interpretation": text("For reappraise: how you see it now."),
        "resolve": {"type": "boolean", "description": "For reappraise: also close the episode."},
    }
    if people:
        about = "For feel: true if the feelings are toward the person you are talking to."
        arguments["towardUser"] = {"type": "boolean", "description": about}
    if recall:
        arguments["action"]["enum"].append("recall")
        arguments["action"]["description"] += " recall: search your past episodes (query)."
        arguments["query"] = text("For recall: what to look for.")
    return {"title": OWN_TOOL, "description": _DESCRIPTION} | record(arguments, "action")


def call(
    state: State, arguments: Mapping[str, Any] | str, *, share_causes: bool = False
) -> tuple[State, ToolResult]:
    """Run one call of the tool, given as a mapping or as JSON text.

    A bad call raises nothing: it returns `state` itself and a result with `is_error`. With no
    audience, the answer holds only this session's texts, unless `share_causes` is set.
    """
    checks.instance("state", state, State)
    checks.flag("share_causes", share_causes)
    try:
        event, remarks = read_call(arguments, state.audience)
        step = step_now(state, event)
    except InvalidInput as error:
        return state, refusal(error)
    return step.after, answer(step, remarks, share_causes=share_causes)


def refusal(error: InvalidInput) -> ToolResult:
    return ToolResult(f"Nothing changed: {error}.", is_error=True)


def read_call(arguments: object, audience: str | None) -> tuple[Event, list[str]]:
    """Return the event for a model's call, and a remark for the model on anything left out."""
    given = _arguments(arguments)
    action = given.pop("action", None)
    if not isinstance(action, str) or checks.fold(action) not in ACTIONS:
        raise InvalidInput(
            f"action must be one of {', '.join(ACTIONS)}, got {checks.shown(action)}"
        )
    action = checks.fold(action)
    needed, optional = ACTIONS[action]
    if missing := [name for name in needed if name not in given]:
        raise InvalidInput(f"{action} needs {' and '.join(missing)}")
    left_out = [name for name in given if name not in needed + optional]
    if action == "resolve" and {"reason", "interpretation"} <= given.keys():
        left_out.append("interpretation")
    given = {name: value for name, value in given.items() if name not in left_out}
    respell(given, action, audience)
    event = events.BY_ACTION[action](audience=audience, **given)

    remarks = []
    if left_out:
        remarks.append(f"Left out, since {action} does not take it: {', '.join(left_out)}.")
    if isinstance(event, events.Feel | events.Reappraise) and _is_contradictory(event):
        event = attrs.evolve(event, appraisal=None)
        remarks.append("Left out, since its pleasantness contradicts the feelings: appraisal.")
    return event, remarks


def _is_contradictory(event: events.Feel | events.Reappraise) -> bool:
    """Small models fill in a pleasant appraisal for any feeling, which would make grief cheer."""
    pleasantness = given_fields(event.appraisal).get("pleasantness", 0.0)
    tones = [tone(_USUAL, label_for(_USUAL, word)) for word in event.feelings or ()]
    return bool(tones) and all(each * pleasantness < 0 for each in tones)


def respell(given: dict[str, Any], action: str, audience: object) -> None:
    """Turn the arguments that an action takes from the tool's names and forms into Python's."""
    needed, optional = ACTIONS[action]
    if "episodeId" in needed and "episodeId" in given:
        given["episode_id"] = given.pop("episodeId")
    if "appraisal" in given and not isinstance(scales := given["appraisal"], Appraisal):
        given["appraisal"] = Appraisal(**_object("appraisal", scales, frozenset(_SCALES)))
    if "feelings" in given:
        given["feelings"] = _feelings(given["feelings"])
    if "towardUser" in optional and checks.flag("towardUser", given.pop("towardUser", False)):
        if audience is None:
            raise InvalidInput("no user is known by name here; call again without towardUser")
        given.setdefault("toward", audience)
    if action == "resolve":
        checks.flag("resolve", given.pop("resolve", True))
        if field := next((name for name in ("reason", "interpretation") if name in given), None):
            given["resolution"] = checks.optional_text(field, given.pop(field))


def answer(step: Step, remarks: list[str], *, share_causes: bool) -> ToolResult:
    """Tell the model what its call did."""
    state = step.after if share_causes else visible_to_session(step.after)
    if step.episode_id is None:
        return ToolResult("\n".join([report(state), *remarks]), event=step.event)
    episode, reading = history.held(visible_to_audience(state), step.episode_id), inspect(state)
    if episode is None:
        status = "no longer held, so only its feelings changed"
    else:
        status = "open" if episode.is_open else "resolved"
        status += f", {episode.occurrences} occurrences" if episode.occurrences > 1 else ""
    feelings = [f"{label_for_prompt(state, name)} {x:.2f}" for name, x in strongest_shown(reading)]
    lines = [
        f"Recorded as {step.episode_id} ({status}).",
        f"Affect: {', '.join(feelings) or with_intensity(reading.primary.name, reading.primary)}",
        f"Mood: {with_intensity(reading.mood.name, reading.mood)}",
        f"Tendencies: {listed(reading.tendencies) or 'none'}",
    ]
    temperament, given = state.temperament, events.given(step.event)
    placed = given_fields(given.get("appraisal")).keys() - {"certainty", "responsibility"}
    if not placed and any(
        intensity and prototype_of(temperament, label_for(temperament, word)) is None
        for word, intensity in given.get("feelings", {}).items()
    ):
        lines.append(
            "A custom label was kept but moved nothing. To move the dimensions, use a "
            "common feeling word, or give feel or reappraise an appraisal with pleasantness."
        )
    return ToolResult("\n".join(lines + remarks), event=step.event)


def split_query(arguments: object) -> tuple[str | None, dict[str, Any]]:
    """For a tool that can also recall, return the query if that is the action, and the call."""
    given = _arguments(arguments)
    action = given.get("action")
    is_recall = isinstance(action, str) and checks.fold(action) == "recall"
    return checks.text("query", given.get("query")) if is_recall else None, given


def _arguments(arguments: object) -> dict[str, Any]:
    given = _object("the arguments", _decoded(arguments), ARGUMENTS, also=(*_SPELLINGS, "query"))
    return {_SPELLINGS.get(key, key): value for key, value in given.items()}


def _decoded(arguments: object) -> object:
    if not isinstance(arguments, str):
        return arguments
    if len(arguments) > _JSON_LIMIT:
        raise InvalidInput(
            f"the arguments can have at most {_JSON_LIMIT:,} characters, got {len(arguments):,}"
        )
    try:
        return read_json(arguments)
    except InvalidInput as error:
        raise InvalidInput(f"the arguments are {error}") from None


def _object(
    field: str, value: object, keys: frozenset[str], also: tuple[str, ...] = ()
) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field} must be an object, got {checks.shown(value)}")
    given = filled(value)
    for key in given:
        if key not in keys and key not in also:
            raise InvalidInput(
                f"{field} can have only {', '.join(sorted(keys))}, got {checks.shown(key)}"
            )
    return given


def filled(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that say something. Models fill unused fields with null, "" or false."""

    def is_unused(key: str, item: object) -> bool:
        if key == "appraisal" and isinstance(item, Mapping):
            return all(scale is None for scale in item.values())
        is_off = item is False and key in ("resolve", "towardUser", "toward_user")
        return item is None or is_off or (isinstance(item, str | list) and not item)

    return {key: item for key, item in entries.items() if not is_unused(key, item)}


def _feelings(value: object) -> dict[str, float]:
    if isinstance(value, Mapping):  # one feeling without its list, or {"joy": 0.5}
        pairs = [{"name": name, "intensity": x} for name, x in value.items()]
        value = [value] if "name" in value else pairs
    if not isinstance(value, list | tuple):
        raise InvalidInput(
            'feelings must be a list such as [{"name": "relief", "intensity": 0.4}], '
            f"got a {type(value).__name__}"
        )
    feelings: dict[str, float] = {}
    for index, item in enumerate(value):
        field = f"feelings[{index}]"
        entry = _object(field, item, frozenset({"name", "intensity"}))
        name = checks.label(f"{field}.name", entry.get("name"))
        intensity = checks.number(f"{field}.intensity", entry.get("intensity"), 0, 1)
        feelings[name] = max(intensity, feelings.get(name, 0.0))
    return feelings
