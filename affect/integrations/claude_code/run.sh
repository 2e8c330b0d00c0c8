# Written by `affect claude`. Claude Code runs it with a hook event's name, or with "serve".
# A hook must exit 0, whatever happens: some other statuses drop a prompt or end a turn.

python=@PYTHON@
python=${OMP_EMOTIONS_PYTHON:-$python}
module=affect.integrations.claude_code
data=${CLAUDE_PLUGIN_DATA:-${0%/*}}
marks=$data/marks
# A server keeps the environment that it started with, so it answers only hooks that have the same.
settings="$python|$HOSTNAME|$OMP_EMOTION_CONTEXT|$OMP_EMOTIONS_DIR|$AFFECT_CHARACTER"
settings="$settings|$OMP_EMOTIONS_MODE|$OMP_EMOTIONS_EXEMPT|$OMP_EMOTIONS_DETAILS"
settings="$settings|$OMP_EMOTIONS_HEAR|$OMP_EMOTIONS_STOP|"

mark() {
    [ -d "$marks" ] || mkdir -p "$marks"
    true >"$marks/$1"
}

# Succeed if the server of this directory runs. Remove the directory of one that was killed.
is_running() {
    [ -d "$1" ] || return
    kill -0 "${1##*-}" 2>/dev/null || { rm -rf "$1"; false; }
}

# Have the server of this directory answer $input in $output. _pipes.py describes the exchange.
ask() {
    is_running "$1" && [ ! -e "$1/late" ] || return
    IFS= read -r theirs <"$1/settings" && [ "$theirs" = "$settings" ] || return
    pipe=$1/$$
    mkfifo -m 600 "$pipe.in" "$pipe.out" || return
    # If the pipe has just been removed, the redirection makes a file, which must stay empty.
    { [ -p "$pipe.in" ] && printf '%s' "$input"; } >"$pipe.in" &
    writer=$!
    # sh has no timed read. This read ends with `sleep`, which holds the pipe's other end.
    {
        sleep 4 >&3 &
        exec 3>&-
        echo $$ 1<>"$1/queue"
        IFS= read -r output && { kill $!; return 0; }
    } 3<>"$pipe.out" <"$pipe.out"

    rm "$pipe.in" || attempt=again
    rm -f "$pipe.out"
    kill "$writer"
    is_running "$1" && true >"$1/late" && echo 1<>"$1/queue"
    false
}

# What needs no Python is done here.
case $1 in
serve)
    for server in "$data"/server-*; do is_running "$server"; done
    exec "$python" -P -m "$module" serve "$marks" "$data/server-$PPID-$$" "$settings"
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
SessionStart) # an interrupted batch leaves its marks
    find "$marks" -type f -mtime +0 -exec rm -f {} + 2>/dev/null
    ;;
esac

# A variable of the same name in the environment would pass the payload on to every child.
unset input output
input=$(cat)
attempt=first
for server in "$data/server-$CLAUDE_PID"-*; do
    ask "$server" 2>/dev/null && { printf '%s\n' "$output"; exit 0; }
done

# Not -m, for the collector would run during the imports, in a process too brief to need it.
start="import gc; gc.disable(); import $module.__main__"
if output=$(printf '%s' "$input" | "$python" -P -c "$start" hook "$marks" $attempt); then
    printf '%s\n' "$output"
elif [ "$1" = SessionStart ]; then
    echo '{"systemMessage": "affect: its Python is missing, lacks affect or did not answer, so it is off. Run `affect claude install` again, or correct OMP_EMOTIONS_PYTHON."}'
fi
exit 0
