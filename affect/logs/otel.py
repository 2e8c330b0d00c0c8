"""OpenTelemetry's spans as OTLP JSON, in the conventions of GenAI and of OpenInference."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from affect._util.recent import Recent
from affect.logs.entries import Entry, Prompt, Reply, Result, Return, ToolUse
from affect.logs.values import Record, dig, integer, objects, parsed, text

# Spans come unsorted, and a parent after its children, perhaps in a later export.
_WINDOW = 10_000  # spans that are sorted and linked together
_DEPTH = 100

_KINDS = {
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
    **dict.fromkeys(("chat", "generate_content", "text_completion", "LLM"), "model"),
    **dict.fromkeys(("invoke_agent", "AGENT"), "agent"),
}
_ROLE = ("llm.input_messages.", ".message.role")


class _Span(NamedTuple):
    trace: str
    id: str
    parent: str
    place: str
    end: float | None
    kind: str | None
    session: object
    name: object
    has_failed: bool
    arguments: object = None
    output: str | None = None
    is_prompted: bool = False


def fits(record: dict[str, Any]) -> bool:
    return "resourceSpans" in record or any(_raw_spans(record))


def read(records: Iterable[Record], name: str) -> Iterator[Entry]:
    batches: Recent[str] = Recent()
    prompted: Recent[bool] = Recent()  # a retry, or a wrapper's span, shows the same prompt again
    for spans in _windows(records):
        for span in sorted(spans.values(), key=lambda span: (span.end or 0, span.kind == "agent")):
            if span.kind == "tool":
                session, _ = _session(span, spans)
                prompted.pop(session)
                call = ToolUse(span.name, span.arguments, session, batches.get(session))
                result = Result(call, "failed" if span.has_failed else "succeeded", span.output)
                yield span.place, span.end, result
            elif span.kind == "model":
                session, is_nested = _session(span, spans)
                batches.put(session, span.id)
                if span.is_prompted and not is_nested and not prompted.get(session):
                    prompted.put(session, True)
                    yield span.place, span.end, Prompt(session)
                yield span.place, span.end, Reply(span.name, not span.has_failed, session)
            if span.kind in ("tool", "agent"):  # either may have been a subagent
                yield span.place, span.end, Return(f"{_root(span, spans)[0]}/{span.id}")


def _windows(records: Iterable[Record]) -> Iterator[dict[tuple[str, str], _Span]]:
    spans = {}
    for place, export in records:
        for number, raw in enumerate(_raw_spans(export), 1):
            span = _span(raw, f"{place}, span {number}")
            spans[span.trace, span.id] = span
        if len(spans) >= _WINDOW:
            yield spans
            spans = {}
    yield spans


def _raw_spans(export: object) -> Iterator[dict[str, Any]]:
    for resource in objects(dig(export, "resourceSpans") or dig(export, "batches")):
        scopes = resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans")
        for scope in objects(scopes):
            yield from objects(scope.get("spans"))


def _span(raw: dict[str, Any], place: str) -> _Span:
    given = _attributes(raw)

    def first(*keys: str) -> Any:
        return next((_value(given[key]) for key in keys if key in given), None)

    kind = _KINDS.get(str(first("gen_ai.operation.name", "openinference.span.kind")))
    names = ("gen_ai.tool.name", "tool.name") if kind == "tool" else ("gen_ai.request.model",)
    span = _Span(
        trace=str(raw.get("traceId")),
        id=str(raw.get("spanId") or place),
        parent=str(raw.get("parentSpanId")),
        place=place,
        end=_seconds(raw.get("endTimeUnixNano")),
        kind=kind,
        session=first("gen_ai.conversation.id", "session.id"),
        name=first(*names, "llm.model_name") or raw.get("name"),
        has_failed=_is_error(dig(raw, "status", "code")) or "error.type" in given,
    )
    if kind == "model":
        return span._replace(is_prompted=_is_prompted(given))
    if kind != "tool":
        return span
    output = first("gen_ai.tool.call.result", "output.value")
    if output is None and span.has_failed:
        told = (_attributes(event).get("exception.message") for event in objects(raw.get("events")))
        output = dig(raw, "status", "message") or _value(next(filter(None, told), None))
    arguments = parsed(first("gen_ai.tool.call.arguments", "input.value"))
    return span._replace(arguments=arguments, output=None if output is None else text(output))


def _is_error(code: object) -> bool:
    return integer(code) == 2 or (isinstance(code, str) and code.upper().endswith("ERROR"))


def _root(span: _Span, spans: dict[tuple[str, str], _Span]) -> tuple[object, list[_Span]]:
    """Return the span's conversation, and the agents and tools that it runs in, innermost first."""
    line = [span]
    while len(line) < _DEPTH and (parent := spans.get((span.trace, line[-1].parent))):
        line.append(parent)
    name = next((each.session for each in line if each.session), span.trace)
    return name, [each for each in line[1:] if each.kind in ("agent", "tool")]


def _session(span: _Span, spans: dict[tuple[str, str], _Span]) -> tuple[str, bool]:
    """Return the span's session, and whether a tool or another agent started it as a subagent."""
    name, owners = _root(span, spans)
    if len(owners) > 1 or (owners and owners[0].kind == "tool"):
        return f"{name}/{owners[0].id}", True
    return str(name), False


def _is_prompted(given: dict[str, Any]) -> bool:
    """Say whether the last message to the model is a user's own words."""
    match parsed(_value(given.get("gen_ai.input.messages"))):
        case [*_, {"role": "user", "parts": parts}]:
            return all(part.get("type") != "tool_call_response" for part in objects(parts))
    last = 0
    while str(last + 1).join(_ROLE) in given:
        last += 1
    is_result = f"{_ROLE[0]}{last}.message.tool_call_id" in given
    return _value(given.get(str(last).join(_ROLE))) == "user" and not is_result


def _attributes(raw: dict[str, Any]) -> dict[str, Any]:
    return {str(each.get("key")): each.get("value") for each in objects(raw.get("attributes"))}


def _value(tagged: object, depth: int = 0) -> Any:
    """Turn OTLP's `{"stringValue": "a"}` into "a", and so on."""
    match tagged:
        case {"arrayValue": {"values": list(items)}} if depth < _DEPTH:
            return [_value(item, depth + 1) for item in items]
        case {"kvlistValue": {"values": pairs}} if depth < _DEPTH:
            return {str(p.get("key")): _value(p.get("value"), depth + 1) for p in objects(pairs)}
        case dict():
            return next(iter(tagged.values()), None)
    return tagged


def _seconds(nanoseconds: Any) -> float | None:
    try:
        return int(nanoseconds) / 10**9 or None
    except (TypeError, ValueError, OverflowError):
        return None
