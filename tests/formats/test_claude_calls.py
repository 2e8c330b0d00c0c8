"""The rules that Claude Code's hooks and its logs share."""

import pytest

from affect.formats import claude_calls


@pytest.mark.parametrize("id", ["b1", "job-1-a", "job-"])
def test_a_job_has_the_same_id_and_file_live_and_in_a_log(id):
    path = f"/tmp/my tasks/{id}.output"
    output = f"Command running in background with ID: {id}. Output is being written to: {path}"
    assert (claude_calls.job_id(output), claude_calls.job_file(output)) == (id, path)


def test_an_output_that_only_quotes_the_notice_starts_no_job():
    output = "$ cat log\nCommand running in background with ID: b1"
    assert (claude_calls.job_id(output), claude_calls.job_file(output)) == (None, None)
