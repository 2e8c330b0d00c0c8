"""The plugin for Claude Code, which `affect claude install` sets up. It has no Python API."""

__all__: list[str] = []
