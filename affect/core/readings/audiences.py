"""The wall between people. Every reading and view starts from `seen`."""

from affect.core import checks
from affect.core.records import Episode, Feeling
from affect.core.state import State
from affect.core.temperament import prototype_of
from affect.core.unchecked import edit_affect, edit_episode, edit_feeling, edit_state

PRIVATE = "(private)"  # in place of the cause of an episode of the owner's


def switch_audience(state: State, audience: str | None) -> State:
    """Say who is listening. None is the owner, who sees everything.

    For a named audience, every reading, view and transition acts as if other people's episodes,
    feelings and bonds did not exist. The owner's episodes appear without their texts, and cannot
    be changed. The `State` itself still holds everything: never hand it to a listener.
    """
    checks.instance("state", state, State)
    audience = checks.optional_name("audience", audience)
    return state if audience == state.audience else edit_state(state, audience=audience)


def is_visible(state: State, record: Episode | Feeling) -> bool:
    return state.audience is None or record.audience in (None, state.audience)


def seen(state: State) -> State:
    """The state with only what its audience may know. It is for reading, not for keeping."""
    audience = checks.instance("state", state, State).audience
    if audience is None:
        return state

    def is_known(feeling: Feeling) -> bool:
        return prototype_of(state.temperament, feeling.name) is not None

    def episode(each: Episode) -> Episode:
        if each.audience == audience:
            return disclosed(each, audience)
        return edit_episode(
            each,
            cause=PRIVATE,
            _folded_cause=PRIVATE,
            feelings=tuple(filter(is_known, each.feelings)),
            interpretation=None,
            resolution=None,
            strategy=None,
            toward=None,
        )

    def active(feelings: tuple[Feeling, ...]) -> tuple[Feeling, ...]:
        return tuple(
            edit_feeling(each, toward=_toward(each, audience))
            for each in feelings
            if each.audience == audience or (each.audience is None and is_known(each))
        )

    return edit_state(
        state,
        affects=tuple(
            edit_affect(each, feelings=active(each.feelings))
            for each in state.affects
            if each.context == state.context
        ),
        episodes=tuple(episode(each) for each in state.episodes if is_visible(state, each)),
        ties=tuple(tie for tie in state.ties if tie.person == audience),
    )


def disclosed(episode: Episode, audience: str) -> Episode:
    """An audience's own episode, without the name of anyone else."""
    return edit_episode(episode, toward=_toward(episode, audience))


def _toward(record: Episode | Feeling, audience: str) -> str | None:
    return audience if record.audience == record.toward == audience else None
