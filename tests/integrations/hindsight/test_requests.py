"""The HTTP client, against servers that misbehave."""

import time

import pytest

from affect.stores.archive import Bank, Erasure
from affect.stores.archive.server import HindsightError, Server, Unreachable
from tests.integrations.hindsight.server import TOKEN, pretending

REMOVALS = (
    lambda bank: bank.erase(Erasure(None)),
    lambda bank: bank.erase(Erasure(None, person="ann")),
    lambda bank: bank.remove("ep-1"),
)


def confirm(request):
    request.reply(200, b'{"success": true}')


@pytest.mark.parametrize(
    ("login", "token", "sent"),
    [("", "", None), ("", "t", "Bearer t"), ("a:p%40@", "", "Basic YTpwQA==")],
)
def test_only_the_given_credentials_are_sent(tmp_path, monkeypatch, login, token, sent):
    (netrc := tmp_path / ".netrc").write_text("default login ann password secret\n")
    netrc.chmod(0o600)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(netrc))
    with pretending(confirm) as (url, requests):
        server = Server(url.replace("//", f"//{login}") + "/", token)
        Bank(server, "agent").remove("ep-1")
    assert [request.headers["Authorization"] for request in requests] == [sent]
    assert server.address == url
    assert requests[0].headers["User-Agent"].startswith("agent-affect/")  # Cloudflare bans urllib's


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_an_error_and_is_not_followed(status):
    with (
        pretending(confirm) as (elsewhere, followed),
        pretending(lambda request: request.reply(status, Location=elsewhere)) as (url, _),
        pytest.raises(HindsightError, match="give the final URL"),
    ):
        Bank(Server(url, TOKEN), "agent").documents()
    assert followed == []


def test_an_answer_that_trickles_meets_the_deadline():
    def trickle(request):
        request.reply(200)
        while True:
            request.wfile.write(b" ")
            time.sleep(0.01)

    with pretending(trickle) as (url, _), pytest.raises(Unreachable, match="timed out"):
        Bank(Server(url, ""), "agent", timeout=0.2).documents()


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (404, b'{"detail": "Not Found"}', {}),
        (200, b"<html>Please sign in</html>", {}),
        (200, b"{}", {}),
        (200, b"[]", {}),
        (200, b'{"success": true}', {"Content_Length": "100"}),
    ],
)
def test_only_hindsights_own_answer_confirms_a_removal(status, body, headers):
    with pretending(lambda request: request.reply(status, body, **headers)) as (url, _):
        bank = Bank(Server(url, ""), "agent")
        for removal in REMOVALS:
            with pytest.raises(HindsightError):
                removal(bank)


@pytest.mark.hindsight
def test_what_is_not_there_is_gone_but_a_wrong_path_is_an_error(url):
    right, wrong = (Bank(Server(url + path, TOKEN), "never archived") for path in ("", "/v1"))
    for removal in REMOVALS:
        removal(right)
        with pytest.raises(HindsightError, match="should not end in /v1"):
            removal(wrong)
