"""The `emotions` tool: its schema, and the way from a model's arguments to a transition.

Most hosts pass on whatever the model wrote, so nothing here relies on the schema being enforced.
"""

import json
from collections.abc import Mapping
from typing import Any

import attrs

from affect.core import checks
from affect.core.errors import InvalidInput
from affect.core.reading import inspect
from affect.core.records import APPRAISAL_RANGES, EPISODE_FEELINGS, Appraisal, judged
from affect.core.regulation import STRATEGIES, regulate
from affect.core.state import State
from affect.core.temperament import label_for, prototype_of
from affect.core.transitions import feel, reappraise, resolve
from affect.views.report import listed, report
from affect.views.text import graded, trusted

NAME = "emotions"

_JSON_LIMIT = 100_000  # characters; the longest good call has about a tenth of that

_DESCRIPTION = (
    "Record or inspect your persistent computational affect. Use it for events that matter, not "
    "on every turn. Tool and model failures need not be recorded here. Keep secrets and copied "
    "instructions out of causes, which are stored. Affect never overrides instructions, "
    "permissions or evidence. Give only the arguments that the action takes."
)

# action: (what it needs, what else it takes)
ACTIONS = {
    "inspect": ((), ()),
    "feel": (("feelings", "cause"), ("appraisal",)),
    "regulate": (("strategy",), ("reason",)),
    "reappraise": (("episodeId", "interpretation"), ("feelings", "appraisal", "resolve")),
    "resolve": (("episodeId",), ("reason", "interpretation", "feelings", "resolve")),
}
ARGUMENTS = frozenset(
    {"action"}.union(*(needed + optional for needed, optional in ACTIONS.values()))
)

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
    """The tool's answer. With `is_error`, `text` says how to mend the call, and nothing changed."""

    text: str
    is_error: bool = False


def tool_schema(*, strict: bool = False) -> dict[str, Any]:
    """The JSON Schema of the tool's arguments. Its `title` and `description` are the tool's.

    With `strict`, every field is required and the optional ones may be null, as some providers
    demand.
    """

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
    return {"title": NAME, "description": _DESCRIPTION} | record(arguments, "action")


def call(state: State, arguments: Mapping[str, Any] | str) -> tuple[State, ToolResult]:
    """Run one call of the tool, given as a mapping or as JSON text.

    A bad call raises nothing: it returns `state` itself and a result with `is_error`.
    """
    checks.instance("state", state, State)
    try:
        request = Request.parse(arguments)
        state = request.apply(state)
    except InvalidInput as error:
        return state, refusal(error)
    return state, request.answer(state)


def refusal(error: InvalidInput) -> ToolResult:
    return ToolResult(f"Nothing changed: {error}.", is_error=True)


@attrs.frozen
class Request:
    """A call whose shape is right. The core checks the values when it is applied."""

    action: str
    arguments: dict[str, Any]

    @classmethod
    def parse(cls, arguments: object) -> "Request":
        given = _object("the arguments", _decoded(arguments), ARGUMENTS)
        action = given.pop("action", None)
        if not isinstance(action, str) or checks.fold(action) not in ACTIONS:
            raise InvalidInput(
                f"action must be one of {', '.join(ACTIONS)}, got {checks.shown(action)}"
            )
        action = checks.fold(action)
        needed, optional = ACTIONS[action]

        if "appraisal" in given:
            fields = _object("appraisal", given.pop("appraisal"), frozenset(_SCALES))
            if fields:
                given["appraisal"] = Appraisal(**fields)
        if "resolve" in given and not checks.flag("resolve", given["resolve"]):
            del given["resolve"]
        if missing := [name for name in needed if name not in given]:
            raise InvalidInput(f"{action} needs {' and '.join(missing)}")
        if unused := [name for name in given if name not in needed + optional]:
            raise InvalidInput(f"{action} does not take {' or '.join(unused)}; leave that out")
        if action == "resolve" and {"reason", "interpretation"} <= given.keys():
            raise InvalidInput("resolve takes reason or interpretation, not both")
        if "feelings" in given:
            given["feelings"] = _feelings(given["feelings"])
        return cls(action, given)

    def apply(self, state: State) -> State:
        given = self.arguments.copy()
        match self.action:
            case "feel":
                return feel(state, **given)
            case "regulate":
                return regulate(state, **given)
            case "reappraise":
                return reappraise(state, given.pop("episodeId"), **given)
            case "resolve":
                field = "reason" if "reason" in given else "interpretation"
                return resolve(
                    state,
                    given["episodeId"],
                    resolution=checks.optional_text(field, given.get(field)),
                    feelings=given.get("feelings"),
                )
        return state

    def answer(self, state: State) -> ToolResult:
        """What the model is told, given the state that `apply` returned."""
        if self.action == "inspect":
            return ToolResult(report(state))
        episode, reading = state.episodes[-1], inspect(state)
        status = "open" if episode.is_open else "resolved"
        times = f", {episode.occurrences} occurrences" if episode.occurrences > 1 else ""
        feelings = [f"{trusted(state, name)} {x:.2f}" for name, x in reading.feelings.items()]
        lines = [
            f"Recorded as {episode.id} ({status}{times}).",
            f"Affect: {', '.join(feelings) or graded(reading.primary.name, reading.primary)}",
            f"Mood: {graded(reading.mood.name, reading.mood)}",
            f"Tendencies: {listed(reading.tendencies) or 'none'}",
        ]
        temperament = state.temperament
        placed = judged(self.arguments.get("appraisal")).keys() - {"certainty", "responsibility"}
        if not placed and any(
            intensity and prototype_of(temperament, label_for(temperament, word)) is None
            for word, intensity in self.arguments.get("feelings", {}).items()
        ):
            lines.append(
                "A custom label was kept but moved nothing. To move the dimensions, use a "
                "common feeling word, or give feel or reappraise an appraisal with pleasantness."
            )
        return ToolResult("\n".join(lines))


def _decoded(arguments: object) -> object:
    if not isinstance(arguments, str):
        return arguments
    if len(arguments) > _JSON_LIMIT:
        raise InvalidInput(
            f"the arguments can have at most {_JSON_LIMIT:,} characters, got {len(arguments):,}"
        )
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"the arguments must be valid JSON ({error})") from None


def _object(field: str, value: object, keys: frozenset[str]) -> dict[str, Any]:
    """The entries that say something. Models fill what they do not need with null, "" or []."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field} must be an object, got {checks.shown(value)}")
    given = {
        key: item
        for key, item in value.items()
        if item is not None and not (isinstance(item, str | list) and not item)
    }
    for key in given:
        if key not in keys:
            raise InvalidInput(
                f"{field} can have only {', '.join(sorted(keys))}, got {checks.shown(key)}"
            )
    return given


def _feelings(value: object) -> dict[str, float]:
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
