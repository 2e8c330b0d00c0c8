"""What every adapter is made of: an `Emotions` that never takes its agent down."""

import logging
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import partial
from types import EllipsisType
from typing import Any, Self, TypeVar, Unpack

from affect._util import checks
from affect._util.recent import Recent
from affect._util.threads import NoAnswer, call_within, off_loop
from affect.core.events import MarkStopped, Observe, Step, Verdict
from affect.core.sessions import JUDGED, WINDOW, Loop, Stage
from affect.core.state import State
from affect.core.stuck import stages
from affect.core.transitions.sessions import may_ask_judge
from affect.errors import AffectError, InvalidInput
from affect.formats import tool as emotions_tool
from affect.formats.tool import ToolResult
from affect.language import judge
from affect.runtime.emotions import Emotions
from affect.runtime.options import Archive, Options, OptionsDict
from affect.stores import KeepsBackups, KeepsNotes

T = TypeVar("T")

_log = logging.getLogger("affect")

# A fault's own message names paths and may quote a damaged file, so the model gets this instead.
_UNAVAILABLE = ToolResult(
    "The emotions store is unavailable, so nothing changed. Carry on without it.", is_error=True
)

# For the judge, in this process alone: each session's texts by their digests, beside the latest
# erasure marks. A text is used only while the stored session has its digests.
_texts: Recent[tuple[object, Recent[judge.Texts]]] = Recent(1000)


class Host:
    """All that an agent loop needs of an `Emotions`, with our faults logged instead of raised.

    It is cheap, so build one for each request if you like. A method whose name starts with `a` is
    the twin of a plain one, for `await`.

    Args:
        emotions: The agent.
        options: An `Options` to share with other hosts. Or give its arguments as keywords.
    """

    def __init__(
        self, emotions: Emotions, options: Options | None = None, **keywords: Unpack[OptionsDict]
    ) -> None:
        self._emotions = checks.instance("emotions", emotions, Emotions)
        if options is None:
            options = Options(**keywords)
        elif keywords:
            raise InvalidInput("give an Options or its arguments as keywords, but not both")
        self._options = checks.instance("options", options, Options)

    @property
    def emotions(self) -> Emotions:
        """The agent. Its own methods raise as usual, unless they run under `guard`."""
        return self._emotions

    @property
    def options(self) -> Options:
        """How this host behaves."""
        return self._options

    def within(
        self,
        *,
        session: str | EllipsisType | None = ...,
        audience: str | EllipsisType | None = ...,
    ) -> Self:
        """Return a host for another session or audience. An omitted argument keeps its value."""
        return type(self)(self._emotions.within(session=session, audience=audience), self._options)

    def guard(self, function: Callable[[], T]) -> T | None:
        """Return the function's result. If it raises, log the fault and return None."""
        try:
            return function()
        except Exception as fault:
            _log.warning(
                "carrying on after a fault: %s", fault, exc_info=not isinstance(fault, AffectError)
            )
            if self._options.on_fault is not None:
                self._options.on_fault(fault)
            return None

    # For the model

    def block(self) -> str | None:
        """Return the prompt block, or None if it is off or unavailable."""
        if (mode := self._options.mode) == "off":
            return None
        is_shared = self._options.share_causes
        return self.guard(lambda: self._emotions.prompt_block(mode=mode, share_causes=is_shared))

    def tool(self, *, strict: bool = False) -> dict[str, Any]:
        """Return the `name`, `description` and `parameters` (a JSON Schema) of the model's tool."""
        return self._options.tool(strict=strict)

    def call(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        """Run one call of the model's tool. After a fault, the answer says to carry on."""
        return self.guard(partial(self._call, arguments)) or _UNAVAILABLE

    # What happened

    def observe(
        self,
        *,
        tool: str | None = None,
        model: str | None = None,
        ok: bool | None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
        call: str | None = None,
    ) -> Stage | None:
        """Record an outcome as `affect.observe` does, and ask the judge if that is due.

        Returns "change_approach" or "stop_and_report" if the session has just reached that stage.
        `call`, the digest in an `events.Observe`, stands in for `arguments` that are gone.
        """

        def observe() -> Stage | None:
            event = self._outcome(
                tool, ok, batch, model=model, arguments=arguments, output=output, call=call
            )
            if event is None:
                return None
            step = self._emotions.apply(event)
            ask = self._options.judge
            if ask is not None and (prompt := self._question(event, arguments, output, step.after)):
                return self._take_verdict(self._ask("the judge", ask, prompt))
            return _stage_reached(step)

        return self.guard(observe)

    def intervene(self) -> None:
        """Record that a person has spoken, which eases an alarm. The judge starts afresh."""
        self._forget_texts()
        self.guard(self._emotions.intervene)

    def hear(self, text: str) -> Step | None:
        """React to a person's message, if the option `hear` is set. Call `intervene` too."""

        def hear() -> Step | None:
            # What all sessions share happens in none of them.
            is_shared = self._options.share_causes and self._emotions.audience is None
            emotions = self._emotions.within(session=None) if is_shared else self._emotions
            if isinstance(reader := self._options.hear, bool):
                return emotions.hear(text) if reader else None
            is_message = isinstance(text, str) and text.strip()
            act = self._ask("the reader", reader, text) if is_message else None
            return emotions.hear(text, reader=lambda _: act)

        return self.guard(hear)

    def end_session(self) -> None:
        """Record that this session is over, which clears its alarm and its remembered calls."""
        self._forget_texts()
        self.guard(self._emotions.end_session)

    # Being stuck

    def loop(self) -> Loop | None:
        """Return the evidence that this session is stuck, or None if it is not."""
        return self.guard(lambda: stages.loop_of(self._emotions.state()))

    def must_stop(self) -> Loop | None:
        """Return the loop if the option `stop` says to end the run now. Ask before each request.

        It answers once for each batch that repeats, so a resumed run gets another try.
        """
        if not self._options.stop:
            return None
        step = self.guard(partial(self._emotions.apply, MarkStopped()))
        loop = step and stages.loop_of(step.before)
        return loop if loop and loop.must_stop else None

    def judge_prompt(
        self,
        *,
        tool: str,
        ok: bool | None,
        arguments: object = None,
        output: object = None,
        batch: str | int | None = None,
    ) -> str | None:
        """Remember the call just observed, and return the judge's prompt if it is time to ask.

        This and `judge_reply` replace the option `judge` where the model is in another process.
        """

        def remember() -> str | None:
            event = self._outcome(tool, ok, batch, arguments=arguments, output=output)
            if event is None or not self._options.details:
                return None
            return self._question(event, arguments, output, self._emotions.state())

        return self.guard(remember)

    def judge_reply(self, reply: str) -> Stage | None:
        """Take the reply to `judge_prompt`, and return the stage that it newly reached, if any.

        A reply is ignored if a person has spoken, or the session has ended, since the prompt.
        """
        return self.guard(partial(self._take_verdict, reply))

    # Beside the state

    def notices(self) -> list[str]:
        """Return, once, what the store has to tell the user, such as that a state was damaged."""
        if not isinstance(store := self._emotions.store, KeepsBackups):
            return []
        return self.guard(partial(store.take_notices, self._emotions.key)) or []

    def notes(self) -> dict[str, str]:
        """Return what `keep_notes` kept, in any process. Empty if the store keeps no notes."""
        if not isinstance(store := self._emotions.store, KeepsNotes):
            return {}
        return self.guard(partial(store.notes, self._emotions.key)) or {}

    def keep_notes(self, notes: Mapping[str, str]) -> None:
        """Keep short texts beside the state, such as the blocks that a conversation was sent.

        The oldest make room, and `delete` removes all. Keep no person's words in them.
        """
        if isinstance(store := self._emotions.store, KeepsNotes):
            self.guard(partial(store.keep_notes, self._emotions.key, notes))

    # A lock, a disk or a model may keep us waiting, which must not stop an event loop.

    async def aguard(self, function: Callable[[], T]) -> T | None:
        """Run `guard` on a thread, after this state's earlier calls. It can await any method."""
        return await self._queued(partial(self.guard, function))

    async def ablock(self) -> str | None:
        """Run `block` off the event loop."""
        return await self._queued(self.block, is_read=True)

    async def acall(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        """Run `call` off the event loop."""
        return await self._queued(partial(self.call, arguments))

    async def aobserve(self, **outcome: Any) -> Stage | None:
        """Run `observe` off the event loop."""
        return await self._queued(partial(self.observe, **outcome))

    async def aintervene(self) -> None:
        """Run `intervene` off the event loop."""
        await self._queued(self.intervene)

    async def ahear(self, text: str) -> Step | None:
        """Run `hear` off the event loop."""
        return await self._queued(partial(self.hear, text)) if self._options.hear else None

    async def aend_session(self) -> None:
        """Run `end_session` off the event loop."""
        await self._queued(self.end_session)

    async def aloop(self) -> Loop | None:
        """Run `loop` off the event loop."""
        return await self._queued(self.loop, is_read=True)

    async def amust_stop(self) -> Loop | None:
        """Run `must_stop` off the event loop."""
        return await self._queued(self.must_stop) if self._options.stop else None

    async def _queued(self, function: Callable[[], T], *, is_read: bool = False) -> T:
        # A read takes no lock, so it must not stand behind a change that waits for one.
        queue = self._emotions._stored.queue()
        return await off_loop(function, ("read", queue) if is_read else queue)

    def _call(self, arguments: Mapping[str, Any] | str) -> ToolResult:
        if (archive := self._options.archive) is not None:
            try:
                query, arguments = emotions_tool.split_query(arguments)
            except InvalidInput as error:
                return emotions_tool.refusal(error)
            if query is not None:
                return ToolResult(self._recall(archive, query))
        return self._emotions.call(arguments, share_causes=self._options.share_causes)

    def _recall(self, archive: Archive, query: str) -> str:
        emotions = self._emotions
        user = emotions.user_name
        is_wide = self._options.share_causes or emotions.audience is not None
        recall = archive.recall if user is None else partial(archive.recall, user=user)
        return recall(
            query, audience=emotions.audience, session=... if is_wide else emotions.session
        )

    def _outcome(
        self,
        tool: str | None,
        ok: bool | None,
        batch: str | int | None,
        model: str | None = None,
        **details: Any,
    ) -> Observe | None:
        """Return the event for an outcome, or None if the options leave it out."""
        if isinstance(tool, str) and self._options.is_exempt(tool):
            return None
        if not self._options.details:
            return None if ok is None else Observe(tool=tool, model=model, ok=ok, batch=batch)
        return Observe(tool=tool, model=model, ok=ok, batch=batch, **details)

    def _question(
        self, event: Observe, arguments: object, output: object, state: State
    ) -> str | None:
        """Keep a tool call's texts. If it is time, record the asking and return the prompt."""
        if event.tool is None or (session := stages.selected(state)) is None:
            return None
        marks = (state.erased_people[-1:], state.erased_episodes[-1:])
        known_marks, texts = _texts.get(self._session_key()) or (None, Recent[judge.Texts](WINDOW))
        if known_marks != marks:
            _, texts = _texts.put(self._session_key(), (marks, Recent(WINDOW)))
        call = event._outcome().as_call()
        texts.put((call.call, call.result), judge.texts_of(event.tool, arguments, output))
        found = [(each, texts.get((each.call, each.result))) for each in session.calls[-JUDGED:]]
        attempts = [(each, known) for each, known in found if known]
        prompt = judge.question(state, attempts, session.batched)
        # Another worker may have asked just now.
        return prompt if prompt and may_ask_judge(self._emotions.apply(Verdict()).before) else None

    def _take_verdict(self, reply: object) -> Stage | None:
        session = stages.selected(self._emotions.state())
        if session is None or not session.awaits_verdict:
            return None
        return _stage_reached(self._emotions.apply(Verdict(judge.says_stuck(reply))))

    def _ask(self, who: str, ask: Callable[[str], T | Awaitable[T]], text: str) -> T:
        """Call the user's function. Its own error may quote the text, so only its type is told."""
        seconds = self._options.ask_timeout
        try:
            return call_within(seconds, partial(ask, text), (who, self._emotions.agent))
        except NoAnswer as why:
            reason = str(why) or f"ask_timeout is {seconds:g} s"
            raise AffectError(f"gave up waiting for {who} ({reason})") from None
        except Exception as error:
            raise AffectError(f"{who} raised {type(error).__name__}") from error

    def _session_key(self) -> Hashable:
        return self._emotions._stored.queue(), self._emotions.session

    def _forget_texts(self) -> None:
        _texts.pop(self._session_key())


def _stage_reached(step: Step) -> Stage | None:
    loop = step.reached
    return loop.stage if loop else None
