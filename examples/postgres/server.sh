#!/usr/bin/env bash
# Runs PostgreSQL in the foreground, on PGPORT and a scratch data folder that is removed when it stops.
set -euo pipefail
programs=$1

scratch=$(mktemp -d -t shop-postgres.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
# The server gets these signals too. Bash runs a trap only once the server has ended.
trap exit INT TERM
cd "$scratch"
echo "$PGPASSWORD" >password

# PostgreSQL refuses to run as root.
unprivileged=()
if ((EUID == 0)); then
  chown -R nobody: .
  unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

"${unprivileged[@]}" "$programs/initdb" --pgdata=data --username="$PGUSER" --pwfile=password \
  --auth=scram-sha-256 --encoding=UTF8 --no-locale --no-sync
"${unprivileged[@]}" "$programs/postgres" -D data -h 127.0.0.1 -p "$PGPORT" -k '' -c fsync=off
