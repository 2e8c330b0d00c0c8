"""The state files of Letta's emotions mod, which have version 2."""

import re
from datetime import datetime
from typing import Any

import attrs

from affect._util import checks, read_json
from affect.core.records import Affect, Appraisal, Dimensions, Episode, Feeling, Mood, Source
from affect.core.state import State
from affect.core.temperament import EPISODE_LIMIT, Temperament, label_for
from affect.core.transitions.decay import decay
from affect.errors import InvalidInput
from affect.formats.codec import SIZE_LIMIT
from affect.formats.times import parse_time

_SOURCES: dict[str, Source] = {"tool": "tool", "llm": "model", "regulation": "regulation"}
_REGULATION = re.compile(r"Regulation: (\w+)(?: — (.+))?", re.DOTALL)
_RESET = re.compile(r"Manual reset(?:: (.+))?", re.DOTALL)


def convert(data: bytes) -> State:
    if len(data) > SIZE_LIMIT:
        raise InvalidInput(f"a state file can have at most {SIZE_LIMIT:,} bytes")
    document = _Fields(checks.instance("the file", read_json(data), dict))
    version = document["version"]
    if version == 1:
        raise InvalidInput("it has version 1: open it once with Letta's mod, which upgrades it")
    if version != 2:
        raise InvalidInput(f"version must be 2, got {checks.shown(version)}")

    # Our ids count up in order of opening. Letta's may repeat, and then mean the latest episode.
    theirs = sorted(document.records("episodes"), key=lambda each: each.time("openedAt"))
    episodes = [_episode(f"ep-{number}", each) for number, each in enumerate(theirs, 1)]
    ids = {each.text("id"): ours.id for each, ours in zip(theirs, episodes, strict=True)}

    mood = document.record("mood")
    temperament = Temperament(
        baseline=document.point("baseline"),
        episode_limit=max(Temperament().episode_limit, len(episodes)),
    )
    at = document.time("updatedAt")
    base = State(
        temperament=temperament,
        mood=Mood(mood.point("dimensions")),
        episodes_opened=len(episodes),
        at=min(mood.time("updatedAt"), at),
    )
    contexts = document.record("contexts")
    named = sorted(contexts, key=lambda name: contexts.record(name).time("updatedAt"))
    writer = document.record("lastWriter").text("contextId") if document["lastWriter"] else None
    return attrs.evolve(
        decay(base, at),
        affects=tuple(_affect(name, contexts.record(name), ids, base, at) for name in named),
        episodes=tuple(sorted(episodes, key=lambda episode: episode.updated_at)),
        context=writer or base.context,
    )


def _affect(
    name: str, context: "_Fields", ids: dict[str, str], base: State, at: datetime
) -> Affect:
    """Letta ages a context only when it is used. Ours share one clock, so each catches up here."""

    def aged(affect: Affect, since: datetime) -> Affect:
        return decay(attrs.evolve(base, affects=(affect,), at=since), at).affects[0]

    point = context.point("affect")
    levels: list[Feeling] = []
    for each in context.records("feelings"):
        feeling = _feeling(each, ids.get(each.optional_text("episodeId") or ""))
        levels += aged(Affect(name, point, (feeling,)), each.time("updatedAt")).feelings
    return Affect(
        name, aged(Affect(name, point), context.time("updatedAt")).dimensions, _once(levels)
    )


def _episode(episode_id: str, fields: "_Fields") -> Episode:
    source = _SOURCES.get(fields.text("source"), "felt")
    cause, strategy = fields.text("safeSummary"), None
    if source == "tool":
        cause = cause.removesuffix(" failed")
    elif source == "regulation" and (match := _RESET.fullmatch(cause)):
        source, cause = "reset", match[1] or "reset"
    elif source == "regulation" and (match := _REGULATION.fullmatch(cause)):
        strategy, cause = match[1], match[2] or match[1]

    status = fields.text("status")
    if status not in ("open", "resolved"):
        raise InvalidInput(f"status must be 'open' or 'resolved', got {checks.shown(status)}")
    closed = "resolvedAt" if fields["resolvedAt"] else "updatedAt"
    # Letta has one field for both: an interpretation, until a resolution overwrites it.
    note = fields.optional_text("resolution")
    appraisal = fields.record("appraisal") if fields["appraisal"] else {}
    if unknown := [key for key in appraisal if key not in attrs.fields_dict(Appraisal)]:
        raise InvalidInput(f"an appraisal has no field {checks.shown(unknown[0])}")
    return Episode(
        id=episode_id,
        source=source,
        cause=cause,
        strategy=strategy,
        opened_at=fields.time("openedAt"),
        updated_at=fields.time("updatedAt"),
        resolved_at=None if status == "open" else fields.time(closed),
        occurrences=fields["occurrences"],
        feelings=_once([_feeling(each, None) for each in fields.records("feelings")]),
        appraisal=Appraisal(**appraisal) if appraisal else None,
        interpretation=note if status == "open" else None,
        resolution=None if status == "open" else note,
    )


def _feeling(fields: "_Fields", episode_id: str | None) -> Feeling:
    return Feeling(label_for(Temperament(), fields.text("name")), fields["intensity"], episode_id)


def _once(feelings: list[Feeling]) -> tuple[Feeling, ...]:
    """Sort feelings, strongest first, and drop the weaker of any duplicates."""
    kept: dict[tuple[str, str | None], Feeling] = {}
    for feeling in sorted(feelings, key=lambda feeling: -feeling.intensity):
        kept.setdefault((feeling.name, feeling.episode_id), feeling)
    return tuple(kept.values())


class _Fields(dict[str, Any]):
    """A JSON object of Letta's, whose fields are checked when read. A missing one is None."""

    def __missing__(self, key: str) -> None:
        return None

    def record(self, key: str) -> "_Fields":
        return _Fields(checks.instance(checks.shown(key), self[key], dict))

    def records(self, key: str) -> list["_Fields"]:
        return list(map(_Fields, checks.several(key, self[key], dict, EPISODE_LIMIT)))

    def point(self, key: str) -> Dimensions:
        fields = self.record(key)
        return Dimensions(*(fields[name] for name in attrs.fields_dict(Dimensions)))

    def time(self, key: str) -> datetime:
        return parse_time(key, self[key])

    def text(self, key: str) -> str:
        # Where Letta cut an emoji in two, the half that is left becomes U+FFFD.
        value = checks.instance(key, self[key], str)
        return checks.text(key, value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if self[key] else None
