# For a step to source. Starts a PostgreSQL in a temporary folder and on a loopback port, until that step exits.
# TOOL_CORE_POSTGRES is its URL, and the script at $crash_script crashes it and starts it again.

find_programs() {
    local initdb
    initdb=$({ printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -rV; command -v initdb || true; } |
        while read -r candidate; do if [[ -x $candidate ]]; then echo "$candidate"; fi; done | sed -n 1p)
    [[ -n $initdb ]] && dirname "$initdb"
}

install_package() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-install-recommends "$1"
}

if ! programs=$(find_programs); then
    install_package postgresql
    programs=$(find_programs)
fi

folder=$(mktemp -d)
# PostgreSQL refuses to run as root.
as_server() {
    if ((EUID == 0)); then (cd "$folder" && runuser -u nobody -- "$@"); else "$@"; fi
}
stop() {
    as_server "$programs/pg_ctl" stop --silent --pgdata "$folder/data" --mode immediate || true
    rm -rf "$folder"
}
trap stop EXIT

password=$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
echo "$password" >"$folder/password"
((EUID != 0)) || chown -R nobody "$folder"
# A language's collation, as most servers have, so that the tests would notice ids sorted by it.
as_server "$programs/initdb" --pgdata "$folder/data" --username tester --pwfile "$folder/password" \
    --encoding UTF8 --locale C --locale-provider icu --icu-locale en --auth reject --no-sync >/dev/null
# SCRAM is slow in an unoptimised client, so only the roles that tests create use it.
printf 'host all %s 127.0.0.1/32 %s\n' tester password all scram-sha-256 >"$folder/data/pg_hba.conf"

for attempt in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    settings="-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories= -c max_connections=400"
    # Autovacuum's reads would be counted as the store's.
    as_server "$programs/pg_ctl" start --silent --wait --pgdata "$folder/data" --log "$folder/log" \
        --options "$settings -c autovacuum=off" && break
    ((attempt < 5)) || { cat "$folder/log" >&2; exit 1; }
done

export TOOL_CORE_POSTGRES="postgres://tester:$password@127.0.0.1:$port"
crash_script=$folder/restart
{
    declare -p folder programs
    declare -f as_server
    echo 'as_server "$programs/pg_ctl" restart --silent --pgdata "$folder/data" --log "$folder/log" --mode immediate'
} >"$crash_script"
