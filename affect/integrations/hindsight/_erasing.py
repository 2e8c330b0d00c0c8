"""What an erasure removes from the server, whether or not an archive is attached."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from affect import ArchiveError, Change, Emotions, InvalidInput
from affect.events import ForgetPerson
from affect.integrations.hindsight._bank import Bank, document_id
from affect.integrations.hindsight._server import Server, describe
from affect.runtime.archives import Attachment

_TIMEOUT = 10.0


def removal(bank: Bank, change: Change) -> Callable[[], None]:
    """Return a function that makes the requests for a "forget", "forget_person" or "delete"."""
    if change.before is None:
        return bank.clear
    if isinstance(change.event, ForgetPerson):
        return partial(bank.remove_person, change.event.person)
    for episode in change.before.episodes:
        if episode.id == change.episode_id:
            return partial(bank.remove, document_id(episode))
    return partial(bank.remove_latest, str(change.episode_id))


def erase_at(address: str, agent_key: str, change: Change) -> None:
    """Erase from an archive that only the state knows of."""
    try:
        removal(Bank(_server_at(address), agent_key, change.user, _TIMEOUT), change)()
    except Exception as error:
        raise ArchiveError(describe(error)) from None


def attach_eraser(emotions: Emotions, variable: str) -> None:
    """Send erasures, and nothing else, to the server that an environment variable names."""
    address = Server.configured(None, None, variable).address
    attachment: Attachment = Attachment(
        emotions, address, lambda change: erase_at(address, attachment.agent_key, change)
    )


def _server_at(address: str) -> Server:
    # A state may come from anywhere, so credentials go only to a server that the user has named.
    for variable in ("AFFECT_HINDSIGHT", "HINDSIGHT_API_URL"):
        with suppress(InvalidInput):
            if (named := Server.configured(None, None, variable)).address == address:
                return named
    return Server.configured(address, "")
