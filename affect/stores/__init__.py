"""Where states are kept between processes."""

from typing import TYPE_CHECKING

from affect.stores.file import FileStore
from affect.stores.memory import MemoryStore
from affect.stores.protocol import KeepsBackups, KeepsNotes, KeepsUsers, Listing, Store

# PostgresStore needs an extra, so it loads on first use and a star import leaves it out.
__all__ = [
    "FileStore",
    "KeepsBackups",
    "KeepsNotes",
    "KeepsUsers",
    "Listing",
    "MemoryStore",
    "Store",
]

if TYPE_CHECKING:
    from affect.stores.postgres import PostgresStore as PostgresStore
else:

    def __getattr__(name: str) -> object:
        if name == "PostgresStore":
            from affect.stores.postgres import PostgresStore

            return PostgresStore
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
