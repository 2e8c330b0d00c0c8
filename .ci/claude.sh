# Sourced by .ci/run. Installs tmux and faketime, and exports AFFECT_TEST_CLAUDE. Claude Code itself
# comes with the package claude-agent-sdk.

if ! command -v tmux >/dev/null || ! command -v faketime >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq tmux faketime
fi

export AFFECT_TEST_CLAUDE=1
