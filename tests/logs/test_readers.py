"""What is particular to each program's logs."""

import json
from datetime import timedelta

import pytest

import affect
from affect.events import EndSession, Intervene, Observe
from affect.integrations.claude_code._inputs import Outcome, job_file, read_call
from tests.logs import writers
from tests.logs.writers import LOOP, PROMPT, call, save, stamp
from tests.support import NOON, outside_data, with_value


@pytest.fixture
def read(tmp_path):
    """The events of these records, and their counts: calls, failed, excused, unknown, errors."""

    def read(records):
        path = save(tmp_path / "s.jsonl", records)
        (log,) = affect.scan(path).logs
        counts = (log.tool_calls, log.failed, log.excused, log.unknown, log.model_errors)
        return list(affect.read_log(path)), counts

    return read


def outcomes(events):
    return [(event.tool or event.model, event.ok) for event in events if isinstance(event, Observe)]


MAKE = Observe(tool="bash", ok=False, arguments={"command": "make"}).call


@pytest.mark.parametrize(
    ("write", "output"),
    [
        (writers.claude_code, "The user doesn't want to proceed with this tool use."),
        (writers.claude_code, "Exit code 137\n[Request interrupted by user for tool use]"),
        (writers.claude_code, "<tool_use_error>Sibling tool call errored</tool_use_error>"),
        (writers.pi, "half of the output\n\nCommand aborted"),
        (writers.pi, "Tool call denied by user: bash"),
    ],
)
def test_a_refused_call_counts_for_nothing(read, write, output):
    assert read(write([[call(output=output)]])) == ([], (1, 0, 1, 0, 0))
    assert read(write([[call(output=output, ok=True)]]))[1] == (1, 0, 0, 0, 0)
    assert read(write([[call(output=f"grep: {output} (twice)")]]))[1] == (1, 1, 0, 0, 0)


@pytest.mark.parametrize(
    "text",
    [
        "Sibling tool call errored",
        "Cancelled: Claude ended the conversation",
        "Error: Streaming fallback - tool execution discarded",
        "File is in a directory that is denied by your permission settings.",
    ],
)
def test_claude_codes_log_and_its_hook_excuse_the_same_calls(read, text):
    for words, is_excused in ((text, True), ("No such tool available", False)):
        output = f"<tool_use_error>{words}</tool_use_error>"
        hooked = read_call({"tool_name": "Read", "tool_input": {}, "tool_response": output}, None)
        events, _ = read(writers.claude_code([[call(output=output)]]))
        assert (hooked is None, not events) == (is_excused, is_excused)


@pytest.mark.parametrize(
    "start",
    [
        "Command running in background with ID: b1",
        "Command was manually backgrounded by user with ID: b1",
        "Command was moved to the background (ID: b1) so that a message can reach you",
        "Command did not complete within its 120s timeout and was moved to the background (ID: b1)",
    ],
)
def test_claude_codes_log_and_its_hook_know_each_way_into_the_background(read, start):
    output = f"{start}. Output is being written to: tasks/b1.output."
    assert job_file(Outcome("Bash", {}, output, True)) == "tasks/b1.output"
    assert read(writers.claude_code([[call(output=output, ok=True)]])) == ([], (1, 0, 0, 1, 0))


def test_two_pictures_are_two_results(read):
    pictures = [[call(output=[{"type": "image", "data": data}], ok=True)] for data in "aab"]
    first, same, other = (event.result for event in read(writers.claude_code(pictures))[0])
    assert first == same != other


def said(words, **fields):
    return {"type": "user", "sessionId": "s", "message": {"content": words}} | fields


@pytest.mark.parametrize(("status", "ok"), [("failed", False), ("completed", True), ("killed", 0)])
@pytest.mark.parametrize("way", ["user", "attachment", "stream"])
def test_claude_codes_background_job_counts_once_when_it_ends(read, status, ok, way):
    notice = f"<task-notification>\n<task-id>b1</task-id>\n<status>{status}</status>"
    ending = {
        "user": said(notice),
        "attachment": {
            "type": "attachment",
            "attachment": {"type": "queued_command", "prompt": notice},
        },
        "stream": {"type": "system", "subtype": "task_notification", "task_id": "b1"}
        | {"status": status},
    }[way] | {"timestamp": stamp(60)}
    start = writers.claude_code([[call(output="Command running in background with ID: b1.", ok=1)]])
    events, counts = read([*start, {"type": "queue-operation", "content": notice}, ending, ending])
    assert counts == (1, 0, 0, 1, 0)
    expected = [] if status == "killed" else [(MAKE, ok, NOON + timedelta(minutes=1))]
    assert [(event.call, event.ok, event.at) for event in events] == expected


def test_only_a_person_prompts_claude_code(read):
    others = [
        said("<command-name>/clear</command-name>"),
        said([{"type": "text", "text": "[Request interrupted by user]"}]),
        said("Caveat", isMeta=True),
        said("Check again", isMeta=True, turnOrigin="scheduled", promptSource="system"),
        said("So far", isCompactSummary=True),
        said("Your task", isSidechain=True),
        said("Your task", parent_tool_use_id="c1"),
    ]
    assert read([*others, said(PROMPT, timestamp=stamp(0))])[0] == [Intervene(session="s", at=NOON)]


def test_lines_that_resuming_copied_count_once(read):
    lines = [line | {"uuid": f"u{n}"} for n, line in enumerate(writers.claude_code(LOOP))]
    assert read(lines * 2) == read(lines)


@pytest.mark.parametrize(
    ("fields", "session"),
    [({"isSidechain": True, "agentId": "a"}, "s/a"), ({"parent_tool_use_id": "c9"}, "s/c9")],
)
def test_a_subagent_of_claude_code_is_a_session(read, fields, session):
    assert {event.session for event in read(writers.claude_code(LOOP, **fields))[0]} == {session}


def test_inline_subagents_are_told_apart():
    events = affect.read_log(outside_data("logs/claude-subagents.jsonl"))
    assert len({event.session for event in events}) == 3


def test_a_reply_ends_a_models_failure(read):
    error = {"type": "system", "subtype": "api_error", "sessionId": "s"}
    events, counts = read([error, error, *writers.claude_code([[call()], [call()]])])
    assert outcomes(events) == [("claude", False)] * 2 + [("claude", True)] + [("bash", False)] * 2
    assert counts == (2, 2, 0, 0, 2)


def test_omps_background_jobs_count_when_they_end(read):
    lines = list(writers.pi([[call(ok=True), call("build", ok=True), call("lint", ok=True)]]))
    for n in (1, 2, 3):
        running = {"async": {"state": "running", "jobId": f"bg_{n}"}}
        lines[1 + n] = with_value(lines[1 + n], ("message", "details"), running)
    notice = {
        "type": "custom_message",
        "customType": "async-result",
        "content": "<system-notice>\n2 background jobs have completed.\n\n── Job bg_1 (make) ──\n"
        "no rule\n\nCommand exited with code 2\n── Job bg_2 ──\nbuilt\n</system-notice>",
        "details": {"jobs": [{"jobId": "bg_1"}, {"jobId": "bg_2"}]},
    }
    collected = {"role": "toolResult", "toolName": "hub"}
    collected["details"] = {"jobs": [{"id": "bg_3", "status": "failed"}]}
    events, counts = read([*lines, notice, {"type": "message", "message": collected}])
    assert outcomes(events) == [("bash", False), ("build", True), ("hub", True), ("lint", False)]
    assert (events[0].call, counts) == (MAKE, (4, 0, 0, 3, 0))


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("Exit code: 0\nOutput:\nExit code: 1", (1, 0, 0, 0, 0)),
        ("Wall time: 1 s\nOutput:\nExit code: 1", (1, 0, 0, 1, 0)),
        ('{"output": "no", "metadata": {"exit_code": 2}}', (1, 1, 0, 0, 0)),
        ("apply_patch verification failed: no such file", (1, 1, 0, 0, 0)),
        ("exec command rejected by user", (1, 0, 1, 0, 0)),
        ("Wall time: 3.1 seconds\naborted by user", (1, 0, 1, 0, 0)),
        ("unsupported call: make", (1, 1, 0, 0, 0)),
        ("failed to parse function arguments: missing field `cmd`", (1, 1, 0, 0, 0)),
        ("Plan updated", (1, 0, 0, 1, 0)),
    ],
)
def test_codex_is_judged_by_the_head_of_an_output(read, output, counts):
    *lines, last = writers.codex([[call()]])
    assert read([*lines, with_value(last, ("payload", "output"), output)])[1] == counts


def test_codexs_last_poll_stands_for_the_command(read):
    running = {"head": "Process running with session ID 7"}
    poll = call("write_stdin") | {"arguments": {"session_id": 7}}
    (event,), counts = read(writers.codex([[call() | running], *[[poll | running]] * 5, [poll]]))
    assert (event.tool, event.call, event.ok, counts) == ("bash", MAKE, False, (7, 1, 0, 6, 0))


def test_codexs_error_counts_once(read):
    error, complete = {"type": "error"}, {"type": "task_complete", "error": {"message": "503"}}
    lines = [{"type": "event_msg", "payload": event} for event in (error, complete, complete)]
    assert read(lines)[1] == (0, 0, 0, 0, 2)


def test_an_id_that_recurs_pairs_with_the_latest_open_call(read):
    def ask(name):
        return {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": name}}]}

    answer = {"role": "tool", "tool_call_id": "1", "content": "done"}
    events, _ = read([ask("a"), ask("b"), answer, answer, answer])
    assert outcomes(events) == [("b", None), ("a", None)]


def test_each_line_of_a_data_set_is_a_session(read):
    events, _ = read([*writers.anthropic(LOOP), *writers.anthropic(LOOP)])
    assert [event.session for event in events] == ["s"] * 7 + ["s/2"] * 7


@pytest.mark.parametrize(
    ("write", "name"),
    [(writers.openhands_classic, "{}.json"), (writers.openhands_sdk, "event-{:05}-a1-b2.json")],
)
def test_openhands_folder_of_events_is_one_log(tmp_path, write, name):
    events = list(write([*LOOP, *LOOP[1:]]))
    for n, event in enumerate(events):
        save(tmp_path / "chat" / "events" / name.format(n), [event])
    save(tmp_path / "chat" / "event_cache" / "0-25.json", [events])
    (tmp_path / "chat" / "events" / name.format(99)).write_text('{"id": 9')
    (log,) = affect.scan(tmp_path).logs
    assert (log.tool_calls, log.stretches[0].session, len(log.notices)) == (12, "chat", 2)
    whole = save(tmp_path / "chat.json", [{"instance_id": "chat", "history": events}])
    assert list(affect.read_log(tmp_path / "chat")) == list(affect.read_log(whole))


def test_openhands_verdicts_and_delegates(read):
    (seen,) = writers.openhands_classic([[call()]])
    events, counts = read(
        [
            seen | {"extras": {"metadata": {"exit_code": -1}}},
            seen | {"observation": "user_rejected"},
            seen | {"observation": "error", "extras": {"error_id": "AGENT_ERROR$ERROR_STOPPED"}},
            {"id": 5, "action": "delegate"},
            seen | {"extras": {}, "content": "ERROR: no match"},
            {"observation": "delegate"},
            seen,
        ]
    )
    assert events.pop(2) == EndSession(session="s/5", at=NOON)
    assert [(e.session, e.ok) for e in events] == [("s", None), ("s/5", False), ("s", False)]
    assert counts == (5, 2, 2, 1, 0)


def test_atifs_copied_steps_and_subagents(read):
    (run,), (inner,) = writers.atif([PROMPT, [call()], [call()]]), writers.atif(LOOP[:2])
    run["steps"][1]["is_copied_context"] = True
    events, _ = read([run | {"subagent_trajectories": [inner | {"trajectory_id": "a"}]}])
    assert [(e.action, e.session) for e in events] == [
        ("intervene", "s"),
        ("observe", "s/a"),
        ("end_session", "s/a"),
        ("observe", "s"),
    ]


def test_tempos_spelling_of_spans(read):
    exports = list(writers.otel_genai(LOOP))
    text = json.dumps(exports).replace('"code": 2', '"code": "STATUS_CODE_ERROR"')
    text = text.replace("resourceSpans", "batches")
    tempo = json.loads(text.replace("scopeSpans", "instrumentationLibrarySpans"))
    assert read(tempo) == read(exports)


@pytest.mark.parametrize("code", [2, "2", 2.0, "STATUS_CODE_ERROR", "Error"])
def test_a_spans_error_in_any_spelling(read, code):
    text = json.dumps(list(writers.otel_genai(LOOP))).replace(
        '"code": 2', f'"code": {json.dumps(code)}'
    )
    assert read(json.loads(text))[1] == (6, 6, 0, 0, 0)


@pytest.mark.parametrize("write", [writers.openhands_classic, writers.openhands_sdk])
@pytest.mark.parametrize(
    ("code", "ok"),
    [(1.0, False), ("1", False), (-9, False), ("0", True), ("-1", None), ("?", None)],
)
def test_an_exit_code_in_any_spelling(read, write, code, ok):
    text = json.dumps(list(write([[call()]]))).replace('_code": 1', f'_code": {json.dumps(code)}')
    assert outcomes(read(json.loads(text))[0]) == [("bash", ok)]


@pytest.mark.parametrize("write", [writers.claude_code, writers.pi, writers.anthropic])
@pytest.mark.parametrize("flag", ["1", '"true"', '"True"'])
def test_a_flag_in_any_spelling(read, write, flag):
    assert read(json.loads(json.dumps(list(write(LOOP))).replace("true", flag)))[1][:2] == (6, 6)


@pytest.mark.parametrize("has_ordinals", [False, True])
def test_a_codex_fork_leaves_out_its_parents_calls(read, has_ordinals):
    meta, *polls = writers.codex([PROMPT, *[[call(output="building", ok=True)]] * 9])
    copied = [line | {"timestamp": stamp(100)} for line in (meta, *polls)]
    own = [line | {"timestamp": stamp(105)} for line in writers.codex([[call()]])][1:]
    payload = {"id": "fork", "forked_from_id": "s"}
    if has_ordinals:
        payload = {"id": "fork", "subagent_history_start_ordinal": len(copied) + 1}
        own = [line | {"timestamp": stamp(100)} for line in own]
    lines = [copied[0] | {"payload": payload}, *copied, *own]
    events, counts = read(line | {"ordinal": n} for n, line in enumerate(lines))
    assert ([event.session for event in events], counts) == (["fork"], (1, 1, 0, 0, 0))


@pytest.mark.parametrize(
    "marks",
    [{"parent_tool_use_id": "c0"}, {"isSidechain": True, "agentId": "a"}, {"isSidechain": True}],
)
def test_a_subagent_that_has_returned_is_not_stuck(tmp_path, marks):
    task = call("Task", ok=True) | {"arguments": {"prompt": PROMPT}}
    start, end = writers.claude_code([[task]])
    inner = json.loads(json.dumps(list(writers.claude_code(LOOP, **marks))).replace('"c0"', '"d0"'))
    inner = [
        line | marks | {"uuid": f"u{n}", "parentUuid": f"u{n - 1}"} for n, line in enumerate(inner)
    ]
    end |= {"timestamp": stamp(9), "toolUseResult": {"agentId": "a"}}
    run = affect.replay(save(tmp_path / "log", [start, *inner, end]))
    assert [affect.inspect(state).stuck for state in run[-2:]] == ["stop_and_report", None]


def test_a_subagents_own_file_ends_it_only_with_an_answer(read):
    marks = {"isSidechain": True, "agentId": "a"}
    lines = list(writers.claude_code(LOOP, **marks))
    answer = said("I gave up.", **marks) | {"type": "assistant"}
    assert read([*lines, answer])[0][-1].action == "end_session"
    assert read([answer, *lines])[0][-1].action == "observe"


def test_omps_loop_is_no_person(read):
    lines = list(writers.pi([PROMPT, [call()], PROMPT, *[[call()]] * 2, PROMPT]))
    lines[-1]["timestamp"] = stamp(60)
    for line in lines[1:]:
        line["message"]["attribution"] = "user"
    assert [e.at - NOON for e in read(lines)[0] if e.action == "intervene"] == [
        timedelta(),
        timedelta(seconds=60),
    ]


def test_omps_stopwatch_is_not_part_of_an_output(read):
    story = [[call(output=f"ok\n\nWall time: 0.{n} seconds", ok=True)] for n in range(2)]
    first, second = read(writers.pi(story))[0]
    assert first.result == second.result


def test_openclaw_fails_without_a_flag_and_its_last_poll_stands_for_the_command(read):
    details = [
        {"status": "completed", "exitCode": 1},
        {"status": "error"},
        {"status": "running", "sessionId": "p"},
        {"status": "running", "sessionId": "p"},
        {"status": "completed", "sessionId": "p", "exitCode": 0},
    ]
    lines = list(writers.pi([[call(tool, ok=True)] for tool in ["exec"] * 3 + ["process"] * 2]))
    for line, each in zip(lines[2::2], details, strict=True):
        line["message"]["details"] = each
    events, counts = read(lines)
    assert outcomes(events) == [("exec", False), ("exec", False), ("exec", True)]
    assert counts == (5, 2, 0, 2, 0)


@pytest.mark.parametrize("write", writers.SHELL_FORMATS, ids=lambda write: write.__name__)
def test_a_shell_agents_loop_is_found(tmp_path, write):
    (log,) = affect.scan(save(tmp_path / "log", write(LOOP))).logs
    assert (log.format, log.tool_calls) == (writers.SHELL_FORMATS[write], 6)
    assert (log.failed, log.unknown) == ((0, 6) if write is writers.swe_agent else (6, 0))
    assert [(each.tool, each.repeats) for each in log.stretches] == [("bash", 6)]


def test_each_attempt_of_swe_agent_is_a_session(read):
    (run,) = writers.swe_agent([[call()], [call(command=" ")]])
    events, _ = read([run | {"attempts": [run, run]}])
    assert [event.session for event in events] == ["s", "s/2"]


def test_mini_swe_agents_own_messages_are_no_prompts(read):
    (run,) = writers.mini_swe_agent_1([[call()]])
    prompt, asked, _ = run["messages"]
    told = ["The last command <command>make</command> timed out", "Command not executed", "diff"]
    bare_list = [*run["messages"], *(m for t in told for m in (asked, prompt | {"content": t}))]
    events, counts = read([bare_list])
    assert [event.action for event in events] == ["observe", "observe"]
    assert counts == (3, 2, 1, 0, 0)


@pytest.mark.parametrize(
    ("info", "counts"), [("timed out", (1, 1, 0)), ("action was not executed", (1, 0, 1))]
)
def test_mini_swe_agents_code_for_a_command_that_did_not_end(read, info, counts):
    (run,) = writers.mini_swe_agent_2([[call()]])
    run["messages"][-1]["extra"] |= {"returncode": -1, "exception_info": info}
    assert read([run])[1][:3] == counts


def test_geminis_failing_command_and_repeated_messages(read):
    def shell(n, end):
        return [call("run_shell_command", output=f"{end}\nProcess Group PGID: {n}", ok=True)]

    story = [
        shell(1, "no\nExit Code: 2"),
        shell(2, "no\nExit Code: 2"),
        shell(3, "Exit Code: 2\nok"),
    ]
    header, *lines = writers.gemini_cli([PROMPT, *story])
    messages = list({line["id"]: line for line in lines if "id" in line}.values())
    context = {"id": "x", "type": "user", "content": "<session_context>"}
    events, counts = read([header, *lines, context, {"$set": {"messages": messages}}])
    assert [getattr(event, "ok", "prompt") for event in events] == ["prompt", False, False, True]
    assert events[1].result == events[2].result
    assert read([header | {"messages": messages}]) == (events, counts)


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("Command was automatically cancelled because it exceeded the timeout", (1, 0, 0)),
        ("Command injection detected: command substitution syntax", (1, 0, 0)),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", (1, 0, 0)),
        ("Output: a\nSignal: SIGKILL", (1, 0, 0)),
        ("Command was cancelled by user before it could complete.", (0, 1, 0)),
        ("Command moved to background (PID: 7). Output hidden.", (0, 0, 1)),
        ("Output: Command injection detected\nSignal: 9\nis what it printed", (0, 0, 0)),
        ("Output: a\nExit Code: 0\nSignal: (none)", (0, 0, 0)),
    ],
)
def test_geminis_success_may_be_none(read, output, counts):
    for told in (output, f"<untrusted_context>\n{output}\n</untrusted_context>"):
        lines = writers.gemini_cli([[call("run_shell_command", output=told, ok=True)]])
        assert read(lines)[1][1:4] == counts


def test_only_a_person_prompts_gemini(read):
    def user(id, words):
        return {"id": id, "type": "user", "content": [{"text": words}]}

    copy = {"id": "copy", "type": "gemini", "content": [{"text": "On it."}]}
    others = [
        user("loop", "System: Potential loop detected. Details: the same call"),
        user("empty", "[System: You previously returned an empty response]"),
        {"$set": {"messages": [user("summary", "So far"), user("kept", PROMPT)]}},
        *(user("again", PROMPT), copy),
    ]
    events, _ = read([*writers.gemini_cli(LOOP[:2]), *others, user("new", PROMPT)])
    assert [event.action for event in events] == ["intervene", "observe", "intervene"]


def test_openhands_sdk_excuses_a_refused_action(read):
    asked, seen = writers.openhands_sdk([[call()]])
    assert read([asked, seen | {"kind": "UserRejectObservation"}]) == ([], (1, 0, 1, 0, 0))
