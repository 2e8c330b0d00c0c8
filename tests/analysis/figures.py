"""Reading back what a figure shows."""

import io


def key(panel):
    return [text.get_text() for text in panel.get_legend().get_texts()]


def lines(panel):
    """By their names in the legend, which lists a panel's lines first."""
    return dict(zip(key(panel), panel.lines, strict=False))


def spells(panel):
    """For each shade, where it begins and ends."""
    return [
        [tuple(path.get_extents().intervalx) for path in shade.get_paths()]
        for shade in panel.collections
    ]


def pixels(figure):
    figure.savefig(file := io.BytesIO(), format="rgba", dpi=50)
    return file.getvalue()
