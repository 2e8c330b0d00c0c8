"""Erasures take no more than was asked, and last."""

import pytest

from affect import InvalidInput

JOY = {"joy": 0.5}


def test_a_listener_cannot_delete_everybody(agent):
    agent.user("ann").feel(JOY, cause="hers")
    for listener in (agent.within(audience="ann"), agent.user("ann").within(audience="bob")):
        with pytest.raises(InvalidInput, match=r"nothing was deleted.*forget_person"):
            listener.delete(users=True)
    assert len(agent.store.agents()) == 2
    agent.user("ann").delete(users=True)
    assert agent.store.agents() == ["agent"]
