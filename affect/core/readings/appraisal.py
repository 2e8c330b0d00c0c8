"""From how an event was judged to what people tend to call the feeling.

The profiles are kept apart from the prototypes, because where a feeling lies says little about
the events that cause it. `benchmarks/appraisal.py` fitted them on the training writers of
crowd-enVent (Troiano, Oberländer and Klinger 2023), who rated events of their own.
"""

from collections.abc import Iterable
from math import log

from affect._util import checks
from affect.core.records import Appraisal, given_fields
from affect.core.words.vocabulary import canonical
from affect.errors import InvalidInput

_FIELDS = ("pleasantness", "activation", "control", "novelty", "certainty", "responsibility")

# For each field, its mean and standard deviation.
# fmt: off
PROFILES = {
    "anger":      ((-.82, .35), ( .67, .27), (-.32, .62), ( .59, .27), ( .50, .34), (-.59, .54)),
    "boredom":    ((-.48, .43), ( .43, .29), (-.25, .68), ( .32, .26), ( .59, .33), (-.06, .59)),
    "disgust":    ((-.87, .25), ( .61, .30), (-.40, .68), ( .66, .25), ( .43, .36), (-.55, .62)),
    "fear":       ((-.81, .40), ( .77, .24), (-.39, .64), ( .70, .26), ( .43, .35), (-.16, .61)),
    "guilt":      ((-.63, .48), ( .56, .30), ( .16, .69), ( .53, .27), ( .54, .35), ( .44, .57)),
    "joy":        (( .85, .34), ( .63, .28), ( .15, .73), ( .46, .27), ( .59, .35), ( .10, .61)),
    "neutrality": (( .08, .54), ( .45, .32), (-.03, .79), ( .34, .29), ( .59, .36), ( .10, .70)),
    "pride":      (( .76, .42), ( .62, .27), ( .03, .75), ( .49, .24), ( .57, .33), ( .13, .69)),
    "relief":     (( .18, .82), ( .66, .28), (-.19, .76), ( .56, .28), ( .55, .35), ( .06, .60)),
    "sadness":    ((-.88, .28), ( .63, .29), (-.56, .59), ( .64, .27), ( .46, .36), (-.21, .51)),
    "shame":      ((-.80, .35), ( .62, .26), (-.06, .71), ( .57, .27), ( .51, .34), ( .37, .57)),
    "surprise":   (( .57, .70), ( .65, .28), (-.25, .70), ( .75, .20), ( .35, .34), (-.35, .61)),
    "trust":      (( .33, .71), ( .67, .26), ( .08, .67), ( .51, .27), ( .51, .32), (-.10, .54)),
}
# fmt: on


def appraise(appraisal: Appraisal, among: Iterable[str] | None = None) -> tuple[str, ...]:
    """Suggest feelings for an appraisal, likeliest first, from whichever fields it has.

    There are thirteen candidates, which `among` can narrow. `connection` is not used, for want
    of data. This is a suggestion: about a third of the time, the first is what a person said.
    """
    fields = given_fields(checks.instance("appraisal", appraisal, Appraisal))
    given = [(index, fields[name]) for index, name in enumerate(_FIELDS) if name in fields]
    if not given:
        raise InvalidInput(f"appraisal must have at least one of {', '.join(_FIELDS)}")

    def surprisal(name: str) -> float:  # of independent normal distributions: naive Bayes
        cells = ((x, *PROFILES[name][index]) for index, x in given)
        return sum(((x - mean) / spread) ** 2 / 2 + log(spread) for x, mean, spread in cells)

    wanted = PROFILES.keys() if among is None else _candidates(among)
    return tuple(sorted((name for name in PROFILES if name in wanted), key=surprisal))


def _candidates(among: object) -> set[str]:
    if isinstance(among, str) or not isinstance(among, Iterable):
        raise InvalidInput(f"among must be a collection of names, got {checks.shown(among)}")
    labels = set()
    for word in among:
        if (label := canonical(word)) not in PROFILES:
            raise InvalidInput(
                f"among can have only {', '.join(PROFILES)}, got {checks.shown(word)}"
            )
        labels.add(label)
    return labels
