"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around an import: if it fails, say what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{error}. This needs the extra agent-affect[{extra}]: "
            f'in a clone of the project, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
