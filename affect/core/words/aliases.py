"""Other words for each label, since a model writes whatever comes naturally.

Model-labelled, apart from thirty that Letta's emotions mod has too. A hyphen stands for a space.
"""

ALIASES = {
    "neutrality": (
        "neutral indifference indifferent impartial unmoved unbothered nonchalant nonchalance ok "
        "okay fine meh matter-of-fact dispassionate"
    ),
    "calm": (
        "calmness calmed calmer serene serenity peace peaceful peacefulness at-peace tranquil "
        "tranquility tranquillity relaxed relaxation composed composure steady steadiness "
        "grounded centered centred settled patient patience equanimity ease at-ease placid mellow "
        "soothed rested acceptance accepting balanced stable collected quiet stillness"
    ),
    "contentment": (
        "content contented contentedness comfortable comfort cozy cosy secure security safe "
        "safety good well-being refreshed rejuvenated"
    ),
    "satisfaction": (
        "satisfied satisfying pleased gratified gratification fulfilled fulfillment fulfilment "
        "accomplished accomplishment achievement productive success successful rewarded "
        "completion"
    ),
    "curiosity": (
        "curious inquisitive inquisitiveness intrigued intrigue wondering questioning exploratory"
    ),
    "interest": (
        "interested engaged engagement fascinated fascination absorbed absorption captivated "
        "engrossed stimulated stimulation involved enthralled entranced entrancement"
    ),
    "amusement": (
        "amused playful playfulness humor humour humorous mirth fun funny entertained tickled "
        "silly whimsical mischievous lighthearted light-hearted levity"
    ),
    "awe": (
        "awed awestruck wonder wonderment amazed amazement marvel marveling reverence reverent "
        "spellbound dazzled enchanted enchantment"
    ),
    "joy": (
        "joyful joyous happy happiness glad gladness delight delighted cheerful cheer cheery "
        "cheerfulness pleasure enjoyment enjoying elated elation bliss blissful ecstasy ecstatic "
        "euphoria euphoric jubilant jubilation glee gleeful merry jolly overjoyed upbeat "
        "happy-for uplifted positive great"
    ),
    "gratitude": (
        "grateful gratefulness thankful thankfulness thanks appreciative appreciation appreciated "
        "indebted blessed obliged flattered complimented forgiven cared-for"
    ),
    "affection": (
        "affectionate love loving loved fond fondness liking warm warmth adoration adoring "
        "devotion devoted attachment friendly friendliness closeness connected connection "
        "belonging camaraderie infatuated infatuation romance romantic "
        "flirty flirtatious smitten charmed enamored enamoured adored cherished welcomed"
    ),
    "tenderness": (
        "tender gentle gentleness touched moved nurturing protective softness sentimental "
        "sentimentality"
    ),
    "trust": (
        "trusting trusted trustful faith reliance loyal loyalty supported rapport respected "
        "valued accepted understood heard included protected"
    ),
    "excitement": (
        "excited thrill thrilled exhilarated exhilaration exuberant exuberance pumped stoked "
        "psyched giddy aroused electrified hyped"
    ),
    "enthusiasm": (
        "enthusiastic eager eagerness keen zeal zealous zest passion passionate energized "
        "energised energetic invigorated inspired inspiration lively vibrant spirited active "
        "creative"
    ),
    "pride": (
        "proud prideful triumph triumphant victorious honored honoured dignity vindicated "
        "vindication validated"
    ),
    "relief": (
        "relieved reassured reassurance comforted unburdened consoled liberated freed solace"
    ),
    "hope": (
        "hopeful hopefulness hoping optimism optimistic encouraged encouragement heartened "
        "cautious-optimism cautiously-optimistic"
    ),
    "determination": (
        "determined resolve resolved resolute motivated motivation driven drive persistent "
        "persistence perseverance tenacious tenacity committed commitment dedicated dedication "
        "grit purposeful ambitious ambition stubborn obstinate steadfast resilient resilience "
        "challenged"
    ),
    "courage": (
        "courageous brave bravery bold boldness daring fearless valiant undaunted defiant "
        "defiance adventurous"
    ),
    "concern": (
        "concerned worry worried worrying worries troubled uneasy unease uneasiness apprehensive "
        "apprehension disquiet bothered unsettled misgiving perturbed preoccupied discomfort "
        "uncomfortable"
    ),
    "anxiety": (
        "anxious anxiousness nervous nervousness tense tension stress stressed stressed-out "
        "jittery edgy on-edge angst fretful insecure insecurity trepidation foreboding rattled "
        "pressure pressured vulnerable vulnerability agitated agitation"
    ),
    "fear": (
        "afraid scared fearful fright frightened terror terrified dread dreading panic panicked "
        "panicky alarm alarmed horror horrified petrified threatened intimidated spooked "
        "hysterical"
    ),
    "irritation": (
        "irritated irritable irritability annoyed annoyance irked vexed vexation grumpy cranky "
        "grouchy peeved miffed aggravated aggravation displeased displeasure testy disgruntled"
    ),
    "frustration": (
        "frustrated frustrating exasperated exasperation stuck blocked thwarted stymied fed-up "
        "dissatisfied dissatisfaction discontent"
    ),
    "anger": (
        "angry angered mad furious fury rage enraged irate livid wrath outrage outraged indignant "
        "indignation infuriated incensed seething cross hostile hostility aggressive "
        "aggressiveness"
    ),
    "sadness": (
        "sad saddened unhappy unhappiness sorrow sorrowful down blue low gloom gloomy glum "
        "melancholy melancholic depressed depression miserable misery somber sombre downcast "
        "tearful pensive pensiveness brooding sullen morose bad"
    ),
    "grief": (
        "grieving grieved grief-stricken mourning mournful bereaved bereavement bereft "
        "heartbroken heartbreak heartache devastated devastation loss"
    ),
    "hurt": (
        "wounded pain pained offended insulted betrayed betrayal rejected rejection slighted "
        "stung dismissed unappreciated misunderstood violated disrespected belittled demeaned "
        "mistreated abused bullied mocked ridiculed snubbed spurned unloved unwanted unheard "
        "unvalued undervalued invalidated taken-for-granted ghosted jilted "
        "ignored neglected neglect excluded"
    ),
    "embarrassment": (
        "embarrassed awkward awkwardness sheepish self-conscious flustered chagrin chagrined "
        "abashed bashful shy shyness foolish"
    ),
    "shame": (
        "ashamed shamed shameful humiliated humiliation mortified mortification disgrace "
        "disgraced worthless inadequate inadequacy inferior self-critical"
    ),
    "guilt": "guilty culpable blameworthy self-blame self-reproach at-fault",
    "disappointment": (
        "disappointed disappointing let-down letdown dismay dismayed disillusioned "
        "disillusionment crestfallen underwhelmed bummed fears-confirmed"
    ),
    "loneliness": (
        "lonely lonesome alone isolated isolation abandoned alienated alienation "
        "disconnected forlorn"
    ),
    "disgust": (
        "disgusted revulsion revolted repulsed repulsion repelled aversion distaste sickened "
        "nauseated appalled grossed-out"
    ),
    "resentment": (
        "resentful bitter bitterness embittered grudge aggrieved spite spiteful vengeful "
        "vindictive wronged manipulated used exploited cheated coerced controlled "
        "patronized patronised guilt-tripped smothered"
    ),
    "envy": "envious covetous greed greedy",
    "jealousy": "jealous possessive",
    "boredom": (
        "bored tedium monotony ennui uninterested disinterest disinterested disengaged "
        "unmotivated uninspired listless lazy dull"
    ),
    "confusion": (
        "confused puzzled puzzlement perplexed perplexity bewildered bewilderment baffled "
        "bafflement mystified disoriented lost muddled stumped bemused befuddled confounded "
        "flummoxed distracted distraction"
    ),
    "overwhelm": (
        "overwhelmed overwhelming overloaded overload swamped frazzled inundated overstimulated "
        "daunted frantic"
    ),
    "helplessness": (
        "helpless powerless powerlessness hopeless hopelessness despair despairing desperate "
        "desperation trapped futility paralyzed paralysed"
    ),
    "numbness": (
        "numb empty emptiness apathy apathetic detached detachment hollow flat blank withdrawn"
    ),
    "surprise": (
        "surprised surprising astonished astonishment astounded startled shock shocked stunned "
        "taken-aback dumbfounded flabbergasted disbelief pleasantly-surprised"
    ),
    "admiration": "admiring impressed respect respectful esteem",
    "compassion": (
        "compassionate empathy empathetic empathic sympathy sympathetic pity pitying care caring "
        "kind kindness understanding supportive helpful forgiving forgiveness"
    ),
    "regret": (
        "regretful remorse remorseful sorry apologetic contrite contrition rueful repentant "
        "penitent"
    ),
    "contempt": "contemptuous disdain disdainful scorn scornful derision dismissive condescending",
    "hate": "hatred hateful loathing abhorrence animosity detestation",
    "anticipation": (
        "anticipating anticipatory expectant expectancy expectation suspense looking-forward "
        "ready readiness prepared"
    ),
    "confidence": (
        "confident self-confident self-confidence assured assurance self-assured sure certain "
        "certainty capable competent competence empowered strong powerful conviction decisive "
        "in-control"
    ),
    "doubt": (
        "doubtful doubting uncertain uncertainty unsure skeptical sceptical skepticism scepticism "
        "dubious hesitant hesitation hesitancy unconvinced tentative self-doubt reluctant "
        "reluctance"
    ),
    "fatigue": (
        "fatigued tired tiredness weary weariness exhausted exhaustion drained worn-out spent "
        "depleted sleepy sleepiness drowsy sluggish lethargic lethargy burnout burned-out "
        "burnt-out"
    ),
    "caution": (
        "cautious cautiousness careful carefulness wary wariness guarded vigilant vigilance "
        "watchful prudent prudence"
    ),
    "suspicion": (
        "suspicious distrust distrustful mistrust mistrustful leery paranoid paranoia cynical "
        "cynicism defensive deceived misled tricked duped lied-to gaslit gaslighted"
    ),
    "focus": (
        "focused focussed concentration concentrating attentive attentiveness alert alertness "
        "flow intent diligent diligence methodical thoughtful thoughtfulness reflective "
        "contemplative contemplation mindful"
    ),
    "insight": (
        "insightful realization realisation clarity clear enlightened epiphany eureka aha "
        "recognition discovery"
    ),
    "desire": "wanting longing yearning craving wish wishful lust tempted temptation",
    "approval": "approving agreement agreeable endorsement",
    "disapproval": (
        "disapproving reproach reproachful dislike disliking critical disagreement judgmental"
    ),
    "impatience": "impatient restless restlessness antsy urgency urgent hurried rushed",
    "distress": (
        "distressed upset distraught anguish anguished agony suffering torment tormented "
        "disturbed shaken unnerved"
    ),
    "discouragement": (
        "discouraged disheartened demoralized demoralised dispirited deflated dejected dejection "
        "defeated defeat despondent resigned resignation pessimism pessimistic"
    ),
    "nostalgia": "nostalgic wistful wistfulness bittersweet homesick homesickness reminiscent",
    "humility": "humble humbled modest modesty chastened",
    "gloating": "smug smugness schadenfreude self-satisfied",
    "ambivalence": (
        "ambivalent conflicted torn mixed mixed-feelings undecided indecisive indecision"
    ),
}
