"""What each listener and each session may read. Every reading starts from `visible_to_audience`."""

from affect._util import checks
from affect.core.mechanics.history import is_heard_here, was_written_in, was_written_only_in
from affect.core.records import Episode, Feeling
from affect.core.state import State, current, is_visible
from affect.core.temperament import prototype_of
from affect.core.unchecked import edit_affect, edit_episode, edit_feeling, edit_state

PRIVATE = "(private)"  # in place of a cause that the listener may not read


def visible_to_audience(state: State) -> State:
    """Return the state with only what its audience may know. It is for reading, not for keeping."""
    audience = checks.instance("state", state, State).audience
    if audience is None:
        return state

    def episode(each: Episode) -> Episode:
        return (
            without_others_names(each, audience)
            if each.audience == audience
            else redacted(state, each)
        )

    def active(feelings: tuple[Feeling, ...]) -> tuple[Feeling, ...]:
        return tuple(
            edit_feeling(each, toward=_toward(each, audience))
            for each in feelings
            if each.audience == audience or (each.audience is None and _is_known(state, each))
        )

    return edit_state(
        state,
        affects=tuple(
            edit_affect(each, feelings=active(each.feelings))
            for each in state.affects
            if each.context == state.context
        ),
        episodes=tuple(episode(each) for each in state.episodes if is_visible(state, each)),
        ties=tuple(bond for bond in state.ties if bond.person == audience),
        comforts=tuple(c for c in state.comforts if c.toward == audience),
    )


def without_other_sessions_acts(state: State) -> State:
    """Return the state without what people did in other sessions, if no listener is named."""
    if state.audience is not None or state.session is None:
        return state
    affect = current(state)
    feelings = tuple(each for each in affect.feelings if is_heard_here(state, each))
    if len(feelings) < len(affect.feelings):
        # Those acts moved the dimensions too, and only the mood is shared.
        affect = edit_affect(affect, dimensions=state.mood.dimensions, feelings=feelings)
    comforts = tuple(each for each in state.comforts if is_heard_here(state, each))
    return edit_state(state, affects=(affect,), comforts=comforts)


def without_others_names(episode: Episode, audience: str) -> Episode:
    """Return an audience's own episode, without the name of anyone else."""
    return edit_episode(episode, toward=_toward(episode, audience))


def visible_to_session(state: State) -> State:
    """Return the state with only the texts written in its session, if no listener is named."""
    if state.audience is not None:
        return state
    state = without_other_sessions_acts(state)
    here = [each for each in state.episodes if is_heard_here(state, each)]
    episodes = tuple(episode_visible_to_session(state, each) for each in here)
    own = {each.id for each in state.episodes if was_written_only_in(each, state.session)}
    affects = tuple(
        edit_affect(
            each,
            feelings=tuple(f for f in each.feelings if f.episode_id in own or _is_known(state, f)),
        )
        for each in state.affects
    )
    return edit_state(
        state,
        affects=affects,
        episodes=episodes,
        sessions=tuple(each for each in state.sessions if each.name == state.session),
        ties=state.ties if state.session is None else (),
    )


def episode_visible_to_session(state: State, episode: Episode) -> Episode:
    """Return an episode with only the texts that were written in the state's session."""
    shown = episode
    if not was_written_in(episode, "cause", state.session):
        shown = edit_episode(redacted(state, episode), audience=None)
    elif not was_written_only_in(episode, state.session):  # another may have given a label
        shown = edit_episode(episode, feelings=redacted(state, episode).feelings)
    texts = {
        name: getattr(episode, name) if was_written_in(episode, name, state.session) else None
        for name in ("interpretation", "resolution")
    }
    return edit_episode(shown, **texts)


def redacted(state: State, episode: Episode) -> Episode:
    return edit_episode(
        episode,
        cause=PRIVATE,
        _folded_cause=PRIVATE,
        feelings=tuple(each for each in episode.feelings if _is_known(state, each)),
        interpretation=None,
        resolution=None,
        strategy=None,
        toward=None,
        act=None,
        written_in=(),
    )


def _is_known(state: State, feeling: Feeling) -> bool:
    """A custom label is a caller's text, and as private as a cause."""
    return prototype_of(state.temperament, feeling.name) is not None


def _toward(record: Episode | Feeling, audience: str) -> str | None:
    return audience if record.audience == record.toward == audience else None
