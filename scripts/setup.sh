# shellcheck shell=bash
# Sourced by the other scripts: finds or installs what they need, and moves to the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

root=$PWD
target=${CARGO_TARGET_DIR:-target}
[[ $target == /* ]] || target=$root/$target
wasm_target=wasm32-unknown-unknown
cache=${XDG_CACHE_HOME:-$HOME/.cache}/turnkeep
toolchain=$cache/toolchain
export PATH=$root/node_modules/.bin:$PATH

say() { printf '== %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
can_apt() { has apt-get && ((EUID == 0)); }

apt_install() {
  say "Installing $1"
  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$1"; } >&2
}

# Adds packages to the folder $1.
conda_install() {
  local verb=create
  [[ ! -d $1/conda-meta ]] || verb=install
  micromamba $verb --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2
}

# Installs the locked packages of the folder $1, unless they are there already. Other arguments go
# to npm.
npm_install() {
  # npm writes this file last, so it also tells of an install that was cut short.
  if [[ ! $1/node_modules/.package-lock.json -nt $1/package-lock.json ]]; then
    say "Installing the npm packages of $1"
    (cd "$1" && npm ci --ignore-scripts --loglevel=error "${@:2}" >&2)
  fi
}

need_rust() {
  has cargo || fail "Rust is missing; install it from https://rustup.rs"
}

need_node() {
  local advice="install Node.js 20.19, or 22.12 or later, from https://nodejs.org"
  { has node && has npm; } || fail "Node.js or npm is missing; $advice"
  local major minor
  IFS=. read -r major minor _ <<<"$(node -p process.versions.node)"
  ((major > 22 || (major == 22 && minor >= 12) || (major == 20 && minor >= 19))) ||
    fail "Node.js $(node --version) is too old; $advice"
}

# Installs only the few packages that build the page.
need_page_modules() {
  need_node
  npm_install "$root" --omit=dev
}

need_node_modules() {
  need_node
  # Without TypeScript, the last install was only that of the page's packages.
  [[ -d node_modules/typescript ]] || rm -f node_modules/.package-lock.json
  npm_install "$root"
}

runs_peers() {
  "$1" -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 22 || (a == 22 && b >= 13) ? 0 : 1)' 2>/dev/null
}

# Sets `peers_path` to a PATH whose Node is recent enough for the real agents.
need_recent_node() {
  peers_path=$PATH
  if ! runs_peers node; then
    if ! runs_peers "$cache/node/bin/node"; then
      has micromamba || fail "the tests need Node.js 22.13 or later;" \
        "install it from https://nodejs.org, or install micromamba and run this again"
      say "Installing Node.js 24 from conda-forge into $cache/node"
      conda_install "$cache/node" nodejs=24
    fi
    peers_path=$cache/node/bin:$PATH
  fi
}

# Installs the real agents and clients that the tests drive, to be run with `peers_path`.
need_peers() {
  need_recent_node
  export TURNKEEP_PEERS=$root/tests/peers
  PATH=$peers_path npm_install "$TURNKEEP_PEERS"
}

# Runs a command with no network but loopback, so that no real agent can call home.
on_loopback_only() {
  if has unshare && ! has ip && can_apt; then apt_install iproute2; fi
  local flags
  for flags in -n -rn; do
    if unshare $flags ip link set lo up 2>/dev/null; then
      unshare $flags sh -c 'ip link set lo up && exec "$@"' sh "$@"
      return
    fi
  done
  say "No network namespace can be made here; the agents are kept offline by their settings alone"
  "$@"
}

# Whether the compiler $1 has the target $2.
has_target() {
  local folder
  folder=$("$1" --print target-libdir --target "$2" 2>/dev/null) && [[ -d $folder ]]
}

# Sets `rust_path` to a PATH whose Rust has the target $1, and `rust_builds` to its target folder.
find_rust_for() {
  rust_path=$PATH rust_builds=$target
  has_target rustc "$1" && return
  if ! has_target "$toolchain/bin/rustc" "$1"; then
    say "Adding Rust's target $1"
    has rustup && rustup target add "$1" >&2 && has_target rustc "$1" && return
    has micromamba || return
    say "Installing a Rust that has it from conda-forge into $toolchain"
    conda_install "$toolchain" rust=1.96.0 "rust-std-$1=1.96.0" || return
  fi
  # Two versions of Rust would keep rebuilding a shared folder.
  rust_path=$toolchain/bin:$PATH rust_builds=$target/conda
}

need_wasm_toolchain() {
  need_rust
  find_rust_for $wasm_target ||
    fail "Rust's wasm target is missing; run \`rustup target add $wasm_target\`," \
      "or install micromamba (https://mamba.readthedocs.io) and run this again"
  wasm_path=$rust_path wasm_builds=$rust_builds
}

wasm_cargo() {
  PATH=$wasm_path CARGO_TARGET_DIR=$wasm_builds cargo "$@"
}

need_rust_linters() {
  cargo fmt --version &>/dev/null && cargo clippy --version &>/dev/null && return
  { has rustup && rustup component add rustfmt clippy; } || fail "install Rust's rustfmt and clippy"
}

find_chromium() {
  local name
  for name in chromium chromium-browser google-chrome \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    command -v "$name" && return
  done
}

# Exports CHROMIUM, the browser that the tests drive.
need_chromium() {
  if [[ -z ${CHROMIUM:-} ]] && ! find_chromium >/dev/null && can_apt; then apt_install chromium; fi
  CHROMIUM=${CHROMIUM:-$(find_chromium)} ||
    fail "install Chromium or Chrome (on Debian: sudo apt-get install chromium), or set CHROMIUM to its path"
  export CHROMIUM
}

find_firefox() {
  local name
  for name in firefox-esr firefox /Applications/Firefox.app/Contents/MacOS/firefox; do
    command -v "$name" && return
  done
}

# Exports FIREFOX, in which the page's main paths run too.
need_firefox() {
  if [[ -z ${FIREFOX:-} ]] && ! find_firefox >/dev/null && can_apt; then apt_install firefox-esr; fi
  FIREFOX=${FIREFOX:-$(find_firefox)} ||
    fail "install Firefox (on Debian: sudo apt-get install firefox-esr), or set FIREFOX to its path"
  export FIREFOX
}

# Prints the folder of the programs of a Postgres that is version 14 or later.
find_postgres() {
  local program
  for program in "$(command -v postgres)" /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres \
    "$cache/postgres/bin/postgres"; do
    if [[ -x $program && $("$program" --version) =~ \)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 14)); then
      dirname "$program"
      return
    fi
  done
  return 1
}

# Sets `postgres_bin` to that folder.
need_postgres() {
  postgres_bin=$(find_postgres) && return
  if can_apt; then
    apt_install postgresql
  elif has micromamba; then
    say "Installing Postgres from conda-forge into $cache/postgres"
    conda_install "$cache/postgres" postgresql=17
  fi
  postgres_bin=$(find_postgres) || fail "the tests need Postgres 14 or later; install it" \
    "(on Debian: sudo apt-get install postgresql), or install micromamba and run this again"
}
