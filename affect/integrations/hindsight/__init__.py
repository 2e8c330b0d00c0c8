"""Long memory: an archive of an agent's felt episodes on a Hindsight server."""

from affect.integrations.hindsight._archive import HindsightArchive

__all__ = ["HindsightArchive"]
