# Shared by the scripts beside it: each `need_` function installs one thing if it is missing, and says so.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

say() { printf '==> %s\n' "$*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

# need_program PROGRAM DEBIAN_PACKAGE [HOMEBREW_PACKAGE]
need_program() {
  has "$1" && return
  say "Installing $2, for $1"
  if has apt-get; then
    local sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$2" >/dev/null
  elif has brew && [ -n "${3:-}" ]; then
    brew install "$3"
  fi
  has "$1" || fail "Please install $1, then run this again."
}

need_rust() {
  need_program cc build-essential
  has cargo && return
  need_program curl curl curl
  say "Installing Rust, with rustup"
  curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
}

# need_cargo_tool SUBCOMMAND RUSTUP_COMPONENT
need_cargo_tool() {
  cargo "$1" --version >/dev/null 2>&1 && return
  say "Installing $2"
  rustup component add "$2"
}

# need_node_packages FOLDER
need_node_packages() {
  need_program node nodejs node
  need_program npm npm node
  [ "$(node -p 'parseInt(process.versions.node)')" -ge 20 ] || fail "The tests need Node.js 20 or newer. Please install it."
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] && return
  say "Installing the npm packages of $1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error
}

# Qwen Code and Claude Code need a newer Node.js than the rest. The tests look for it in this folder first.
need_node_for_agents() {
  [ -x tests/agents/node/bin/node ] || [ "$(node -p 'parseInt(process.versions.node)')" -ge 22 ] && return
  has micromamba || fail "The test agents need Node.js 22 or newer. Please install it, or micromamba."
  say "Installing Node.js 24 into tests/agents/node"
  micromamba create -y -q -p "$PWD/tests/agents/node" -c conda-forge nodejs=24 >/dev/null
}
