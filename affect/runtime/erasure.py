"""Erasing: an episode, a person or a whole agent goes from every place that holds it."""

from affect.core.errors import CorruptState, InvalidInput
from affect.core.events import ForgetPerson, Step
from affect.stores import Store, protocol


def load_undamaged(store: Store, key: str) -> bool:
    """Say whether there is a state. Refuse a damaged one, which a change would start anew."""
    try:
        return store.load(key) is not None
    except CorruptState as damage:
        raise refusal(str(damage)) from None


def refusal(damage: str) -> CorruptState:
    return CorruptState(f"nothing was erased: {damage}. Repair the state, or delete all of it")


def erase_backups(store: Store, key: str, step: Step) -> None:
    """Delete the backups that hold the name, or one of the texts, that this step erased."""
    kept = {episode.id for episode in step.after.episodes}
    texts = {step.event.person} if isinstance(step.event, ForgetPerson) else set()
    for episode in step.before.episodes:
        if episode.id not in kept:
            cause = None if episode.act else episode.cause  # an act's is the same for everyone
            texts.update(filter(None, (cause, episode.interpretation, episode.resolution)))
    protocol.delete_backups(store, key, texts)


def refuse_to_orphan_users(store: Store, key: str) -> None:
    if count := protocol.count_users(store, key):
        raise InvalidInput(
            f"nothing was deleted: the agent has {count:,} user{'s' * (count > 1)}, each with a "
            "state; pass users=True to delete those too"
        )
