"""What each feeling toward a person does to liking and to trust.

Model-labelled. Any other label, such as concern, guilt or compassion, adds only familiarity.
"""

# fmt: off
BOND_WEIGHTS = {
    #                 liking trust
    "affection":      ( 0.9,  0.3),
    "tenderness":     ( 0.8,  0.2),
    "gratitude":      ( 0.7,  0.5),
    "admiration":     ( 0.7,  0.4),
    "trust":          ( 0.3,  0.8),
    "joy":            ( 0.6,  0.1),
    "amusement":      ( 0.5,  0.0),
    "approval":       ( 0.5,  0.4),
    "pride":          ( 0.5,  0.2),
    "awe":            ( 0.4,  0.2),
    "contentment":    ( 0.4,  0.2),
    "satisfaction":   ( 0.4,  0.4),
    "desire":         ( 0.4,  0.0),
    "enthusiasm":     ( 0.4,  0.1),
    "excitement":     ( 0.4,  0.0),
    "nostalgia":      ( 0.3,  0.0),
    "interest":       ( 0.3,  0.0),
    "anticipation":   ( 0.2,  0.0),
    "curiosity":      ( 0.2,  0.0),
    "relief":         ( 0.2,  0.3),
    "hope":           ( 0.2,  0.2),
    "calm":           ( 0.2,  0.3),
    "confidence":     ( 0.1,  0.6),
    "caution":        ( 0.0, -0.2),
    "doubt":          ( 0.0, -0.4),
    "anxiety":        (-0.1, -0.3),
    "boredom":        (-0.2,  0.0),
    "impatience":     (-0.2,  0.0),
    "distress":       (-0.2, -0.2),
    "suspicion":      (-0.2, -0.8),
    "envy":           (-0.3,  0.0),
    "gloating":       (-0.3,  0.0),
    "jealousy":       (-0.3, -0.4),
    "disappointment": (-0.3, -0.5),
    "irritation":     (-0.4,  0.0),
    "frustration":    (-0.4, -0.2),
    "disapproval":    (-0.5, -0.2),
    "fear":           (-0.5, -0.7),
    "hurt":           (-0.5, -0.7),
    "resentment":     (-0.7, -0.4),
    "anger":          (-0.8, -0.3),
    "contempt":       (-0.9, -0.4),
    "disgust":        (-0.9, -0.3),
    "hate":           (-1.0, -0.6),
}
# fmt: on
