"""The tables: creating them, and telling a table that is missing from one that is hidden."""

import re

from affect.errors import StoreError
from affect.stores.document import printable
from affect.stores.postgres.connections import Connections
from affect.stores.protocol import digest, split_user

# `id` is a hash because an agent's key can be too long for an index. `document` is bytea because
# jsonb rejects NUL and reorders keys, and text depends on the database's encoding.
STATES_AND_BACKUPS = """\
CREATE TABLE IF NOT EXISTS affect_states (
    id text PRIMARY KEY, agent text NOT NULL, document bytea NOT NULL
);
CREATE TABLE IF NOT EXISTS affect_backups (
    id text, kept_at timestamptz DEFAULT clock_timestamp(), document bytea NOT NULL,
    PRIMARY KEY (id, kept_at)
);
"""
# Made only by the first note, so that a role with rights to the other two can do all the rest.
NOTES = """\
CREATE TABLE IF NOT EXISTS affect_notes (id text PRIMARY KEY, document bytea NOT NULL);
"""
# IF NOT EXISTS alone fails when two run at once. The number is "affect" in ASCII.
CREATION_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'affect')});"

REACHABLE = """
    SELECT convert_to(name, 'UTF8')
    FROM unnest(ARRAY['affect_backups', 'affect_notes', 'affect_states']) AS name
    WHERE to_regclass(name) IS NOT NULL
"""
_OUT_OF_REACH = """
    SELECT
        convert_to(nspname, 'UTF8'),
        convert_to(current_user, 'UTF8'),
        convert_to(current_setting('search_path'), 'UTF8'),
        has_schema_privilege(pg_namespace.oid, 'USAGE'),
        coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = 'affect_states' AND to_regclass('affect_states') IS NULL
    ORDER BY nspname
"""


def row_id(key: str) -> str:
    """Hash a key. A user's id starts with the agent's, so that any table can be searched by it."""
    agent, user = split_user(key)
    return digest(key) if user is None else users_prefix(agent) + digest(key)


def users_prefix(agent: str) -> str:
    return f"{digest(agent)}/"


def check_not_hidden(connections: Connections) -> None:
    """Raise StoreError if `affect_states` exists, and this role is meant to reach it but cannot.

    PostgreSQL skips a schema on which the role lacks USAGE, and says that the table does not exist.
    A table in another schema is taken for another store's only if this role could create its own.
    """
    for *names, has_usage, can_create in connections.query(_OUT_OF_REACH):
        schema, role, search_path = (name.decode() for name in names)
        is_on_path = schema in _schemas(search_path, role)
        if is_on_path and has_usage:  # another worker has just created it
            return
        if is_on_path or not can_create:
            schema, role = _identifier(schema), _identifier(role)
            steps = [] if has_usage else [f"GRANT USAGE ON SCHEMA {schema} TO {role}"]
            steps += [] if is_on_path else [f"ALTER ROLE {role} SET search_path = {schema}"]
            raise StoreError(
                f"affect_states is in the schema {schema}, which the role {role} cannot reach; "
                f"run: {'; '.join(steps)}"
            )


def _schemas(search_path: str, role: str) -> list[str]:
    entries = re.findall(r'"((?:[^"]|"")*)"|([^\s,]+)', search_path)
    names = [quoted.replace('""', '"') or bare.lower() for quoted, bare in entries]
    return [role if name == "$user" else name for name in names]


def _identifier(name: str) -> str:
    return printable('"' + name.replace('"', '""') + '"')
