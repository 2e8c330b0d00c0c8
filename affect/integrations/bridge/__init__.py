"""`python -m affect.integrations.bridge`: affect for a host in any language.

It reads one JSON request a line and writes one reply a line, in order, until its input ends.
docs/line-protocol.md describes the protocol. The package has no Python API.
"""

__all__: list[str] = []
