# shellcheck shell=bash
# Sourced by the other scripts: finds or installs what they need, and moves to the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

root=$PWD
target=${CARGO_TARGET_DIR:-$root/target}
wasm_target=wasm32-unknown-unknown
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/turnkeep/toolchain
export PATH=$root/node_modules/.bin:$PATH

say() { printf '== %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

need_rust() {
  has cargo || fail "Rust is missing; install it from https://rustup.rs"
}

need_node_modules() {
  local advice="install Node.js 20.19, or 22.12 or later, from https://nodejs.org"
  { has node && has npm; } || fail "Node.js or npm is missing; $advice"
  local major minor
  IFS=. read -r major minor _ <<<"$(node -p process.versions.node)"
  ((major > 22 || (major == 22 && minor >= 12) || (major == 20 && minor >= 19))) ||
    fail "Node.js $(node --version) is too old; $advice"
  # npm writes this file last, so it also tells of an install that was cut short.
  if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
    say "Installing the npm packages"
    npm ci --ignore-scripts >&2
  fi
}

has_wasm_target() {
  local folder
  folder=$("$1" --print target-libdir --target $wasm_target 2>/dev/null) && [[ -d $folder ]]
}

# Sets `wasm_path` to a PATH whose Rust can build for wasm.
need_wasm_toolchain() {
  need_rust
  wasm_path=$PATH
  has_wasm_target rustc && return
  if ! has_wasm_target "$toolchain/bin/rustc"; then
    say "Adding Rust's wasm target"
    has rustup && rustup target add $wasm_target >&2 && has_wasm_target rustc && return
    has micromamba || fail "Rust's wasm target is missing; run \`rustup target add $wasm_target\`," \
      "or install micromamba (https://mamba.readthedocs.io) and run this again"
    say "Installing a Rust that has it from conda-forge into $toolchain"
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
      rust=1.96.0 rust-std-$wasm_target=1.96.0 >&2
  fi
  wasm_path=$toolchain/bin:$PATH
}

# It has its own target folder, because two versions of Rust would keep rebuilding a shared one.
wasm_cargo() {
  PATH=$wasm_path CARGO_TARGET_DIR=$target/web cargo "$@"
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
  if [[ -z ${CHROMIUM:-} ]] && ! find_chromium >/dev/null && has apt-get && ((EUID == 0)); then
    say "Installing Chromium"
    { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y chromium; } >&2
  fi
  CHROMIUM=${CHROMIUM:-$(find_chromium)} ||
    fail "install Chromium or Chrome (on Debian: sudo apt-get install chromium), or set CHROMIUM to its path"
  export CHROMIUM
}
