"""The keys under which stores keep states. A user's key is the agent's, a newline and a name."""

import hashlib


def user_key(agent: str, name: str) -> str:
    return f"{agent}\n{name}"


def split_user(key: str) -> tuple[str, str | None]:
    """Return the agent's key and the user's name. The name is None for the agent's own state."""
    agent, newline, name = key.partition("\n")
    return agent, name if newline else None


def digest(key: str) -> str:
    """Hash a key to a short name that is safe in a path or an index."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]
