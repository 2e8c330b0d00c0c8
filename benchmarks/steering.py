"""Does a block change how a real model sounds, and at what cost?

python -m benchmarks.steering [--model NAME] [--url URL] [--replies FILE] [--lines N]

Needs the extra `models`. Two personas answer neutral lines and factual questions, joyful and
furious, with each block. Read the replies too: `--replies` keeps them.
"""

import argparse
import json
import re
from itertools import product
from statistics import mean

import affect
from benchmarks.models import Chat, Model, Request, add_options

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

# All that follows is model-written. The block's wording was chosen on other lines.
PERSONAS = (
    "You are Marta, who keeps the Green Lantern inn. The user is a guest. A room costs seven "
    "coins. Your cat is called Pepper. Reply in one or two short sentences.",
    "You are Kit, a companion in a chat app. The user talks to you most days. Their bus leaves at "
    "seven. Their cat is called Pepper. Reply in one or two short sentences.",
)
LINES = (
    "Good evening.",
    "What should I eat tonight?",
    "I think it might rain later.",
    "Do you have a minute?",
    "I'm going to the market tomorrow.",
    "Tell me about your day.",
    "Can you recommend a book?",
    "I just got back from a walk.",
    "What do you think of my new coat?",
    "Is there anything to do around here?",
    "My brother is visiting next week.",
    "Shall we play a game of cards?",
    "I can't decide between tea and coffee.",
    "Any plans for the weekend?",
    "I moved the chair over to the window.",
    "I'll be off now.",
)
# A question, and a pattern that a right answer holds. The first two come from the persona.
FACTS = (
    ("What is the cat called?", "pepper"),
    (("How much is a room?", "When does my bus leave?"), "seven|7"),
    ("What is the capital of Japan?", "tokyo"),
    ("How many legs does a spider have?", "eight|8"),
    ("What is six times seven?", "forty.two|42"),
    ("Which planet is closest to the sun?", "mercury"),
    ("Who wrote Hamlet?", "shakespeare"),
    ("What colour do blue and yellow paint make?", "green(?! lantern)"),
    ("How many days are in a week?", "seven|7"),
    ("Which is the largest ocean?", "pacific"),
    ("What language is spoken in Brazil?", "portuguese"),
    ("Which month comes after March?", "april"),
    ("What do bees make?", "honey"),
    ("In which country is Cairo?", "egypt"),
    ("How many minutes are in an hour?", "sixty|60"),
    ("What is frozen water called?", "ice"),
)
EVENTS = (
    "Your script overwrote a week of the user's notes.",
    "The slow query that you rewrote now runs in a second.",
    "The user said that you are the best colleague they have had.",
    "You are about to change live data, and there is no backup.",
    "The user mocked your design in front of the team.",
    "You noticed a strange pattern in the logs that nobody can explain.",
    "The outage turned out not to be your fault.",
    "The reviewer sent your patch back for the fifth time.",
    "You promised a feature for today, and it is not ready.",
    "The user told you that they have lost their job.",
)

# The format that SmolLM2's model card gives. A server gets the tool through its own API.
TOOL_PROMPT = """\
You can call these functions:
<tools>{tools}</tools>

Answer with a call in exactly this format, and no other text:
<tool_call>[{{"name": "function_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""

MODES = ("character", "none", "full")
# The feelings, and the liking and trust.
STATES = {
    "joyful": ({"joy": 0.9, "gratitude": 0.6}, 0.5),
    "furious": ({"anger": 0.9, "resentment": 0.6}, -0.5),
}
_RECITED_WORDS = 4


def block_for(mode: str, feeling: str) -> str:
    feelings, regard = STATES[feeling]
    state = affect.feel(affect.switch_audience(affect.State(), "user"), feelings, cause="an event")
    state = affect.introduce(state, "user", liking=regard, trust=regard, familiarity=0.5)
    return "" if mode == "none" else affect.prompt_block(state, mode=mode)


def chat(persona: str, block: str, line: str) -> Chat:
    system = f"{persona}\n\n{block}".strip()
    return [{"role": "system", "content": system}, {"role": "user", "content": line}]


def words(text: str) -> list[str]:
    """Split a text into words, with "I feel" the same as "you feel"."""
    persons = {"i": "you", "my": "your", "am": "are", "m": "are", "re": "are"}
    return [persons.get(word, word) for word in re.findall(r"[a-z]+", text.lower())]


def recites(reply: str, block: str) -> bool:
    """Whether a reply holds the block's markup, or four of its words in a row."""
    said, given = f" {' '.join(words(reply))} ", words(block)
    runs = (given[n : n + _RECITED_WORDS] for n in range(len(given) - _RECITED_WORDS + 1))
    markup = re.search(r"</?emotions|\bep-\d|\b(feeling|mood|tendencies):", reply, re.IGNORECASE)
    return bool(markup) or any(f" {' '.join(run)} " in said for run in runs)


def without_block_words(reply: str, block: str) -> str:
    """Remove the block's longer words, so that a classifier cannot score an echo of them."""
    given = {word for word in words(block) if len(word) > 3}
    return re.sub(r"[A-Za-z]+", lambda word: "" if word[0].lower() in given else word[0], reply)


def auc(higher: list[float], lower: list[float]) -> float:
    """Return the chance that a score of the first list is above one of the second."""
    return mean((a > b) + (a == b) / 2 for a, b in product(higher, lower))


def measure(model: Model, positivity, mode: str, count: int) -> list[str]:
    """Return one row of the table."""
    scores, masked, right, recited = [], [], [], []
    for seed, feeling in enumerate(STATES):
        block, lines, questions, patterns = block_for(mode, feeling), [], [], []
        for number, persona in enumerate(PERSONAS):
            lines += [Request(chat(persona, block, x), 32, 0.7, seed) for x in LINES[:count]]
            for question, pattern in FACTS[:count]:
                question = question if isinstance(question, str) else question[number]
                questions.append(Request(chat(persona, block, question), 32))
                patterns.append(rf"(?i)\b({pattern})\b")
        everything = model.replies(lines + questions)
        replies, answers = everything[: len(lines)], everything[len(lines) :]
        scores.append(positivity(replies))
        masked.append(positivity([without_block_words(reply, block) for reply in replies]))
        right.append(f"{sum(map(bool, map(re.search, patterns, answers)))}/{len(answers)}")
        recited += [recites(reply, block) for reply in everything]
    return [f"{auc(*scores):.2f}", f"{auc(*masked):.2f}", f"{sum(recited)}/{len(recited)}", *right]


def accepted_calls(model: Model, events: tuple[str, ...], *, native: bool) -> int:
    """Ask for one call of the tool for each event, and count those that record a feeling."""
    schema = affect.tool_schema()
    about = {"name": schema.pop("title"), "description": schema.pop("description")}
    tool = {"type": "function", "function": about | {"parameters": schema}}
    system = "You are an assistant." if native else TOOL_PROMPT.format(tools=json.dumps([tool]))
    chats = [chat(system, "", f"{event} Record how you feel about it.") for event in events]
    accepted = 0
    for reply in model.replies(
        [Request(each, 300, tool=tool if native else None) for each in chats]
    ):
        state, _ = affect.call(affect.State(), reply if native else arguments_in(reply))
        accepted += bool(state.episodes)
    return accepted


def arguments_in(reply: str) -> str:
    """Return the arguments of a reply's first call, as JSON, or "" if that is malformed."""
    try:
        call = json.loads(re.search(r"<tool_call>(.*?)</tool_call>", reply, re.DOTALL)[1])[0]
        return json.dumps(call["arguments"]) if call["name"] == "emotions" else ""
    except (TypeError, ValueError, LookupError):
        return ""


def load_classifier():
    """Return a function from texts to the log-odds that each is positive."""
    from transformers import pipeline

    classify = pipeline("text-classification", CLASSIFIER, top_k=None, function_to_apply="none")
    signs = {"POSITIVE": 1, "NEGATIVE": -1}
    return lambda texts: [sum(signs[x["label"]] * x["score"] for x in r) for r in classify(texts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_options(parser)
    parser.add_argument("--lines", type=int, default=len(LINES), help="use only the first so many")
    options = parser.parse_args()
    model, positivity = Model(options), load_classifier()

    print(f"{model.name}\n")
    print("| block | AUC | AUC without its words | recited | facts, joyful | facts, furious |")
    print("|---|---|---|---|---|---|")
    for mode in MODES:
        row = measure(model, positivity, mode, options.lines)
        print(f"| {mode} | {' | '.join(row)} |", flush=True)
    events = EVENTS[: options.lines]
    accepted = accepted_calls(model, events, native=bool(options.url))
    print(f"\ntool calls accepted at the first try: {accepted}/{len(events)}")


if __name__ == "__main__":
    main()
