"""Refuse a Postgres role that could do more than read the tables that it is meant to."""

from typing import Any

from psycopg.connection import Connection

# A query can switch to any role that its own is a member of, so the rights of all those count.
ROLES = "WITH roles AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))"
USERS_OWN = "n.nspname !~ '^(pg_|information_schema$)'"

# A read-only transaction doesn't stop these from reaching files, programs or other sessions.
POWERS = f"""{ROLES}
SELECT CASE WHEN rolsuper THEN 'a superuser' WHEN rolreplication THEN 'replication'
    ELSE rolname::text END
FROM roles WHERE rolsuper OR rolreplication OR rolname IN (
    'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program',
    'pg_signal_backend')
ORDER BY NOT rolsuper LIMIT 1
"""
FUNCTIONS = f"""{ROLES}
SELECT DISTINCT p.proname::text FROM pg_proc p, roles
WHERE p.proname IN ('dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u', 'lo_export',
        'lo_import', 'pg_read_file', 'pg_read_binary_file', 'pg_file_write')
    AND has_schema_privilege(roles.oid, p.pronamespace, 'USAGE')
    AND has_function_privilege(roles.oid, p.oid, 'EXECUTE')
ORDER BY 1
"""
OTHER_TABLES = f"""{ROLES}
SELECT DISTINCT c.oid::regclass::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, roles
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {USERS_OWN}
    AND c.oid::regclass::text <> ALL (%s) AND has_schema_privilege(roles.oid, n.oid, 'USAGE')
    AND has_any_column_privilege(roles.oid, c.oid, 'SELECT')
ORDER BY 1 LIMIT 10
"""
# Such a function reads with the rights of its owner.
DEFINERS = f"""{ROLES}
SELECT DISTINCT p.oid::regproc::text
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace, roles
WHERE p.prosecdef AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
    AND {USERS_OWN} AND has_schema_privilege(roles.oid, n.oid, 'USAGE')
    AND has_function_privilege(roles.oid, p.oid, 'EXECUTE')
ORDER BY 1 LIMIT 10
"""
NEW_ROLE = (
    "Connect as a role that can only read: CREATE ROLE reader LOGIN PASSWORD '...'; "
    "GRANT SELECT ON your_table TO reader;"
)
REVOKE = "Revoke EXECUTE from the role and from PUBLIC."


def too_many_rights(connection: Connection[Any], tables: list[str] | None) -> str | None:
    """What is wrong with the connection's role. With `tables`, it must read no others."""

    def found(query: str, *values: Any) -> str:
        return ", ".join(name for (name,) in connection.execute(query, values or None))

    uncontained = "which a read-only transaction can't make safe"
    if power := found(POWERS):
        return f"The Postgres role has the rights of {power}, {uncontained}. {NEW_ROLE}"
    if names := found(FUNCTIONS):
        return f"The Postgres role may call {names}, {uncontained}. {REVOKE}"
    if tables is not None and (names := found(OTHER_TABLES, tables)):
        return f"The Postgres role can read more than the listed tables: {names}. {NEW_ROLE}"
    if tables is not None and (names := found(DEFINERS)):
        return f"The Postgres role may call {names}, which can read unlisted tables. {REVOKE}"
    return None
