# Sourced by .ci/run. Installs Debian's PostgreSQL and PgBouncer, and exports AFFECT_TEST_POSTGRES.

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    apt-get update -qq
    # The tests make clusters of their own, so the package must not create and start one.
    apt-get install -y -qq postgresql-common
    echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf
    apt-get install -y -qq postgresql
fi
if [ ! -x /usr/sbin/pgbouncer ]; then
    apt-get update -qq
    apt-get install -y -qq pgbouncer
fi

AFFECT_TEST_POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
export AFFECT_TEST_POSTGRES
