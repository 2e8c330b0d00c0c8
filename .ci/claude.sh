# Sourced by .ci/run. Installs tmux and strace, and exports AFFECT_TEST_CLAUDE. Claude Code itself
# comes with the package claude-agent-sdk.

if ! command -v tmux >/dev/null || ! command -v strace >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq tmux strace
fi

export AFFECT_TEST_CLAUDE=1
