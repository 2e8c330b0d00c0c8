"""The episodes that a restore undoes, including those that the state has evicted since."""

from datetime import datetime
from typing import Self

import attrs

from affect import Episode, State
from affect.integrations.hindsight._bank import STAMP, Bank, document_id

_TAGS_PER_REQUEST = 100


@attrs.frozen
class Undone:
    """The episodes opened since a state was saved: all, or those of one person's conversations."""

    bank: Bank
    serials: range
    earliest: str  # older documents with the same ids are from before a damaged state
    person: str | None = attrs.field(repr=False)

    @classmethod
    def by(cls, bank: Bank, before: State, saved: State, person: str | None) -> Self:
        serials = range(saved.episodes_opened + 1, before.episodes_opened + 1)
        at = max((episode.opened_at for episode in saved.episodes), default=saved.at)
        return cls(bank, serials, f"{at:{STAMP}}" if isinstance(at, datetime) else "", person)

    def __str__(self) -> str:
        whose = "" if self.person is None else f" {self.bank.tag('from', self.person)}"
        return f"ep-{self.serials[0]} to ep-{self.serials[-1]}{whose}"

    def covers(self, bank: Bank, episode: Episode) -> bool:
        return bank == self.bank and self._covers(document_id(episode), episode.audience)

    def remove(self) -> None:
        is_few = len(self.serials) <= _TAGS_PER_REQUEST
        tags = [f"ep-{serial}" for serial in self.serials] if is_few else []
        for document, people in self.bank.documents(tags).items():
            if self._covers(document, people.audience):
                self.bank.remove(document)

    def _covers(self, document: str, audience: str | None) -> bool:
        serial, _, opened = document.removeprefix("ep-").partition("_")
        is_since = serial.isdecimal() and int(serial) in self.serials and opened >= self.earliest
        return is_since and self.person in (None, audience)
