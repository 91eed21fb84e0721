# Sourced by a step, to install the pinned MCP servers into $cache. `install FOLDER REQUIREMENTS` makes another venv.

here=$PWD/tests/interop/upstream
caches="${XDG_CACHE_HOME:-$HOME/.cache}/tool-core-ci"
cache=$caches/upstream-servers
install() {
    [[ -x $1/bin/pip ]] || python3 -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile --disable-pip-version-check -r "$2"
}
install "$cache/venv" "$here/requirements.txt"
cp "$here"/{package.json,package-lock.json} "$cache"
npm ci --prefix "$cache" --ignore-scripts --no-audit --no-fund --silent
