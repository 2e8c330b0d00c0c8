"""The checks of a restore that need a second state: the agent's own lists who was erased."""

import attrs

from affect.core.events import Restore, Step
from affect.core.state import State
from affect.core.transitions import forget
from affect.core.transitions.restore import ANOTHERS, erased_since
from affect.errors import InvalidInput
from affect.runtime.stored import StoredState
from affect.stores.protocol import load_agent


def restore(stored: StoredState, event: Restore) -> Step:
    user, saved = stored.user, event.saved
    if user is None:
        if saved.user is not None:  # which the core would take for a replay
            raise InvalidInput(ANOTHERS)
        return stored.save(event)

    def is_erased(agent: State) -> bool:
        return bool(erased_since(agent, saved, {user}))

    refusal = InvalidInput("nothing was restored: the user was erased after the state was saved")
    if is_erased(agent := load_agent(stored.store, stored.agent_key)):
        raise refusal
    absent = forget.names_in(saved) - forget.names_in(load_agent(stored.store, stored.key))
    own = forget.without_people(saved, erased_since(agent, saved, absent))
    step = stored.save(attrs.evolve(event, saved=own, audience=user))
    # An erasure marks the agent and then deletes the user, so one that this write undid shows now.
    if is_erased(load_agent(stored.store, stored.agent_key)):
        stored.store.delete(stored.key)
        raise refusal
    return step
