# Written by `affect claude`. Claude Code runs it with a hook event's name, or with "serve".
# A hook must exit 0, whatever happens: some other statuses drop a prompt or end a turn.

python=@PYTHON@
python=${OMP_EMOTIONS_PYTHON:-$python}
module=affect.integrations.claude_code
marks=${CLAUDE_PLUGIN_DATA:-${0%/*}}/marks

mark() {
    [ -d "$marks" ] || mkdir -p "$marks"
    true >"$marks/$1"
}

# Python is slow to start, so what needs none is done here.
case $1 in
serve)
    exec "$python" -P -m "$module" serve
    ;;
PreToolUse) # of our own tool alone
    cat >/dev/null
    echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}'
    exit 0
    ;;
PostToolUse | PostToolUseFailure)
    # An empty file tells the batch how this call ended. Its own id follows its input and output.
    ids=$(LC_ALL=C grep -ao '"tool_use_id": *"[^"/\\]*"')
    ids=${ids%\"}
    [ -z "$ids" ] || mark "$1-${ids##*\"}"
    exit 0
    ;;
StopFailure)
    mark model
    ;;
Stop) # news only if the model had failed
    [ -e "$marks/model" ] || { cat >/dev/null; exit 0; }
    rm -f "$marks/model"
    ;;
SessionStart | UserPromptSubmit) # an interrupted batch leaves its marks
    find "$marks" -type f -mtime +0 -exec rm -f {} + 2>/dev/null
    ;;
esac

# Not -m, for the collector would run during the imports, in a process too brief to need it.
if output=$("$python" -P -c "import gc; gc.disable(); import $module.__main__" hook "$marks"); then
    printf '%s\n' "$output"
elif [ "$1" = SessionStart ]; then
    echo '{"systemMessage": "affect: its Python is missing, lacks affect or did not answer, so it is off. Run `affect claude install` again, or correct OMP_EMOTIONS_PYTHON."}'
fi
cat >/dev/null
exit 0
