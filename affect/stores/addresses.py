"""Telling a database's address from a directory's name.

Taken for a directory, an address would put its password on the disk and in error messages.
"""

import re

_PASSWORD_SETTING = r"(?i:password|pwd)\s*="
_SETTING = r"(?i)(?:^|[\s;'\"])(?:host|hostaddr|port|dbname|user|service|passfile|sslmode)\s*="
# A whole URL, or one that has lost its slashes or its scheme.
_URL = r"(?i)\s*['\"]?(?:[a-z][a-z0-9+.:-]*://|postgres(?:ql)?:|[^/\\:]+:[^\\]*@)"
_PATH = r"(?i)[/\\~]|\.\.?[/\\]|[a-z]:[/\\]"
_PARTITION = r"(?i)(?:user|host)=\S*"  # directories are often named so: user=ann/day=1


def is_connection_string(text: str) -> bool:
    """Say whether `text` is meant for a server. A path that starts with ./ or / never is."""
    if re.match(_PATH, text):
        return False
    if re.match(_URL, text) or has_password(text):
        return True
    return is_settings(text) and not re.fullmatch(_PARTITION, text)


def is_settings(text: str) -> bool:
    """Say whether `text` has libpq's form, `key=value key=value`."""
    if re.search(_PASSWORD_SETTING, text):
        return True
    return not re.match(_PATH, text) and bool(re.search(_SETTING, text))


def has_password(text: str) -> bool:
    """Say whether `text` holds a password anywhere, as a setting or in a URL."""
    return bool(re.search(rf"{_PASSWORD_SETTING}|://[^:/]*:.*@", text))
