"""An innkeeper and three guests over a month.

    python examples/innkeeper.py [PICTURE]    # needs the extra `plot`; saves innkeeper.png

The carter is kind a little every day. The merchant flatters for one evening, and then cheats.
The minstrel is good company, breaks a promise, and spends two weeks making up for it.
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import affect
from affect.events import Feel, Forgive, Inspect, Introduce, Witness

CHARACTER = Path(__file__).parent / "characters" / "innkeeper.toml"


def when(day, hour):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=day, hours=hour)


def visit(guest, day, hour, cause, significance=1, **feelings):
    """The feelings are about the guest, and what is said stays between the two of them."""
    at = when(day, hour)
    return Feel(
        feelings, cause=cause, toward=guest, significance=significance, audience=guest, at=at
    )


def carter():
    for day in range(30):
        yield visit("carter", day, 7, "brought in the firewood", gratitude=0.5, affection=0.3)


def merchant():
    for n in range(40):
        yield visit("merchant", 3, 19 + n / 60, f"paid compliment {n + 1}", affection=0.6)
    yield visit("merchant", 9, 8, "paid in clipped coins", anger=0.8, suspicion=0.7)
    yield visit("merchant", 12, 20, "blamed the stable boy", contempt=0.7, anger=0.5)
    yield visit("merchant", 17, 21, "called the stew dishwater", anger=0.6, miffed=0.6)
    yield visit("merchant", 21, 9, "left without paying", significance=4, anger=0.9, betrayed=0.7)


def minstrel():
    yield Introduce("minstrel", liking=0.3, trust=0.2, familiarity=0.4, at=when(0, 0))
    for day in range(1, 13, 2):
        yield visit("minstrel", day, 21, "filled the taproom", joy=0.6, hospitality=0.7)
    yield visit("minstrel", 14, 22, "never came to play at the feast", hurt=0.9, disappointment=0.8)
    yield Forgive("minstrel", share=0.5, at=when(16, 20))  # he comes to apologise
    for day in range(16, 30, 2):
        yield visit("minstrel", day, 21, "played for nothing", trust=0.4, gratitude=0.3)


def news():
    for guest in ("carter", "merchant"):
        yield Witness(guest, fortune=-0.6, cause=f"the {guest} lost a cart", at=when(29, 18))
    yield Inspect(at=when(30, 0))


def month():
    events = sorted([*carter(), *merchant(), *minstrel(), *news()], key=lambda event: event.at)
    return affect.replay(events, affect.State(temperament=affect.read_character(CHARACTER)))


def main(picture="innkeeper.png"):
    trajectory = month()
    end = trajectory[-1]

    print("After a month:")
    for bond in affect.bonds(end):
        print(
            f"  {bond.person:9} {bond.stage:8} liking {bond.liking:+.2f}, trust {bond.trust:+.2f}"
        )

    print("\nA flood takes two carts:")
    for episode in end.episodes[-2:]:
        print(f"  {episode.cause}: {episode.feelings[0].name}")

    for guest in ("minstrel", "merchant"):
        print(f"\nWhat the model is told while it talks to the {guest}:")
        print(affect.prompt_block(affect.switch_audience(end, guest), mode="character"))

    trajectory.plot_bonds().savefig(picture, dpi=130)
    print(f"\nSaved {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
