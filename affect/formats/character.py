"""Character files: a temperament, written in TOML."""

import os
import re
import tomllib
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any

import attrs

from affect._util import checks
from affect.core.records import DIMENSIONS, Dimensions
from affect.core.temperament import PROTOTYPE_LIMIT, TRAITS, Temperament
from affect.core.words.acts import own_acts
from affect.core.words.vocabulary import PROTOTYPES, Prototype, canonical
from affect.errors import InvalidInput
from affect.views.text import plain

# tomllib's memory grows with the square of the dots in one key.
_SIZE_LIMIT, _DOTS_LIMIT = 1024 * 1024, 16  # bytes; dots in one key
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_DOTS_LIMIT}}}"""
)

_POINTS = ("baseline", "mood_half_lives", "affect_half_lives")
_BOND_KEYS = ("gain", "loss", "half_life_days")
_FIELDS = [name for name in attrs.fields_dict(Temperament) if not name.startswith("bond_")]
_KEYS = ("preset", "big_five", "lifelike", "bonds", *_FIELDS)


def read_character(path: str | os.PathLike[str]) -> Temperament:
    """Read a temperament from a TOML file.

    It starts from `preset` or `[big_five]`, and the other keys override that. A mistake in the file
    is an InvalidInput that names the file.
    """
    if not isinstance(path, str | os.PathLike) or path == "":
        raise InvalidInput(f"path must be a path, got {checks.shown(path)}")
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(_SIZE_LIMIT + 1)
    try:
        return _temperament(_table("the file", _parsed(data), _KEYS))
    except InvalidInput as error:
        raise InvalidInput(f"{plain(os.fsdecode(path))}: {error}") from None


def _parsed(data: bytes) -> dict[str, Any]:
    if len(data) > _SIZE_LIMIT:
        raise InvalidInput(f"a character file can have at most {_SIZE_LIMIT:,} bytes")
    try:
        text = data.decode("utf-8-sig")
        fields = None if _LONG_KEY.search(text) else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"not valid TOML in UTF-8 ({plain(str(error))})") from None
    if fields is None:
        raise InvalidInput(f"a key can have at most {_DOTS_LIMIT} parts")
    if not fields:
        raise InvalidInput('the file is empty; give it a key, such as preset = "warm"')
    return fields


def _temperament(fields: dict[str, Any]) -> Temperament:
    lifelike = fields.pop("lifelike", True)
    if "preset" not in fields:
        traits = _table("[big_five]", fields.pop("big_five", {}), TRAITS)
        base = Temperament.from_big_five(**traits, lifelike=lifelike)
    elif "big_five" in fields:
        raise InvalidInput("give preset or [big_five], not both")
    else:
        base = Temperament.preset(checks.text("preset", fields.pop("preset")), lifelike=lifelike)

    for name in _POINTS:
        if name in fields:
            fields[name] = _point(f"[{name}]", fields[name], getattr(base, name))
    for name, value in _table("[bonds]", fields.pop("bonds", {}), _BOND_KEYS).items():
        fields[f"bond_{name}"] = value
    if "acts" in fields:
        acts = checks.mapping("[acts]", fields["acts"], "names to tables").items()
        keys = ("feelings", "description")
        own = own_acts({str(k): _table(f"the act {checks.shown(k)}", v, keys) for k, v in acts})
        fields["acts"] = _added(base.acts, own)
    if "prototypes" in fields:
        tables = checks.several("[[prototypes]]", fields["prototypes"], dict, PROTOTYPE_LIMIT)
        known = PROTOTYPES | {each.name: each for each in base.prototypes}
        fields["prototypes"] = _added(base.prototypes, [_prototype(t, known) for t in tables])
    if isinstance(aliases := fields.get("aliases"), dict):
        for word, label in aliases.items():
            if word in _KEYS and not isinstance(label, str):
                raise InvalidInput(f"{word} stands under [aliases]; move it above the first table")
    return attrs.evolve(base, **fields)


def _added(presets: Sequence[Any], own: Sequence[Any]) -> tuple[Any, ...]:
    """Add a file's acts or prototypes to its preset's. Of two with one name, the file's stays."""
    names = {each.name for each in own}
    return (*(each for each in presets if each.name not in names), *own)


def _prototype(table: dict[str, Any], known: dict[str, Prototype]) -> Prototype:
    fields = _table("[[prototypes]]", table, attrs.fields_dict(Prototype))
    name = checks.label("a prototype's name", fields.get("name"))
    base, where = known.get(name), f"the dimensions of {checks.shown(name)}"
    if base is None and "dimensions" not in fields:
        hint = (
            f"; to change the built-in one, name it {label!r}" if (label := canonical(name)) else ""
        )
        raise InvalidInput(f"the prototype {checks.shown(name)} needs dimensions{hint}")
    if "dimensions" in fields:
        fields["dimensions"] = _point(where, fields["dimensions"], base and base.dimensions)
    return attrs.evolve(base, **fields) if base else Prototype(**fields)


def _point(where: str, table: object, base: Any) -> Any:
    """Read five numbers. Any that is left out comes from `base`."""
    numbers = _table(where, table, DIMENSIONS)
    if base is None and (missing := [name for name in DIMENSIONS if name not in numbers]):
        raise InvalidInput(f"{where} lack {', '.join(missing)}")
    try:
        return Dimensions(**numbers) if base is None else attrs.evolve(base, **numbers)
    except InvalidInput as error:
        raise InvalidInput(f"in {where}, {error}") from None


def _table(where: str, table: object, keys: Collection[str]) -> dict[str, Any]:
    """Return a table's entries, with the keys in lower case and `_` for `-`."""
    if not isinstance(table, dict):
        raise InvalidInput(f"{where} must be a table, got {checks.shown(table)}")
    entries = {}
    for written, value in table.items():
        key = checks.fold_label(written).replace(" ", "_")
        if key in entries:
            raise InvalidInput(f"{where} has the key {key!r} twice")
        if key not in keys:
            raise InvalidInput(f"{where} has no key {checks.shown(written)}; {_hint(key, keys)}")
        entries[key] = value
    return entries


def _hint(key: str, keys: Collection[str]) -> str:
    if key in _KEYS:
        return "move it above the first table"
    if key == "name" and keys is _KEYS:
        return "an agent is named where it is made, so put the name in a comment"
    nearest = get_close_matches(key[:100], keys, n=1, cutoff=0.6)
    return f"did you mean {nearest[0]!r}?" if nearest else f"the keys are {', '.join(keys)}"
