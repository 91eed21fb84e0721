# For a step to source after start-postgres.sh. Starts two PgBouncers before that server, on loopback ports, until
# that step exits. TOOL_CORE_SESSION_POOLER and TOOL_CORE_TRANSACTION_POOLER are their URLs.
: "${folder:?}" "${password:?}" "${port:?}"

PATH=$PATH:/usr/sbin
command -v pgbouncer >/dev/null || install_package pgbouncer

# With TERM a newer PgBouncer waits for its clients, and an older one ignores QUIT if it was started in the background.
stop_poolers() {
    local file
    for file in "$folder"/*-pooler.pid; do
        [[ ! -e $file ]] || kill -KILL "$(<"$file")" || true
    done
}
trap 'stop_poolers; stop' EXIT

printf '"tester" "%s"\n' "$password" >"$folder/users"

# Takes the mode, the sessions for each database, and a port. All else is PgBouncer's default.
start_pooler() {
    cat >"$folder/$1-pooler.ini" <<END
[databases]
* = host=127.0.0.1 port=$port
[pgbouncer]
pool_mode = $1
default_pool_size = $2
listen_addr = 127.0.0.1
listen_port = $3
unix_socket_dir =
auth_type = plain
auth_file = $folder/users
pidfile = $folder/$1-pooler.pid
logfile = $folder/$1-pooler.log
END
    as_server pgbouncer --daemon --quiet "$folder/$1-pooler.ini"
    export "TOOL_CORE_${1^^}_POOLER=postgres://tester:$password@127.0.0.1:$3"
}
start_pooler session 20 $((port + 1))
start_pooler transaction 4 $((port + 2))
