"""A real Hindsight server on loopback, with its database and no way out to the network."""

import asyncio
import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, Request, build_opener

from hindsight_client import Hindsight
from hindsight_client_api.exceptions import NotFoundException

from tests.stores.postgres.cluster import Cluster
from tests.support import eventually, free_port, installed

TOKEN = "a-test-token"


@contextmanager
def serving(home, model_provider, **more):
    """Gives the URL. The provider "none" keeps texts as they are; "mock" derives facts."""
    root, port = installed("hindsight"), free_port()
    with Cluster(root / "postgres/bin") as cluster, open(home / "log", "wb") as log:
        settings = {
            "HOST": "127.0.0.1",  # the default is every interface
            "PORT": str(port),
            "DATABASE_URL": cluster.url(),
            "LLM_PROVIDER": model_provider,
            "RERANKER_PROVIDER": "rrf",
            "MCP_ENABLED": "false",
            "EMBEDDINGS_PROVIDER": "onnx",
            "EMBEDDINGS_ONNX_MODEL_PATH": str(root / "model/onnx/model.onnx"),
            "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": str(root / "model"),
            "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
            "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
            "TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
            "TENANT_API_KEY": TOKEN,
        } | more
        env = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()} | {
            "HOME": str(home),
            "PATH": os.defpath,
            "HF_HUB_OFFLINE": "1",
            "ORT_DISABLE_TELEMETRY": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        program, url = root / "venv/bin/hindsight-api", f"http://127.0.0.1:{port}"
        with subprocess.Popen(program, cwd=home, env=env, stdout=log, stderr=log) as process:

            def is_ready():
                assert process.poll() is None, (home / "log").read_text()
                try:
                    with build_opener(ProxyHandler({})).open(f"{url}/health"):
                        return True
                except OSError:
                    return False

            try:
                eventually(is_ready, patience=300)
                yield url
            finally:
                process.kill()


@contextmanager
def pretending(answer):
    """Gives the URL of a server that calls `answer(handler)`, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(self)
            with suppress(OSError):
                answer(self)

        do_GET = do_PUT = do_POST = do_DELETE = handle_any

        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def send(url, path, body, method="POST"):
    """Make a request with none of our code."""
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    request = Request(url + path, json.dumps(body).encode(), headers, method=method)
    build_opener(ProxyHandler({})).open(request).close()


def operations(url, bank, kind):
    """The ids of the server's records of its background work."""
    path = f"{url}/v1/default/banks/{bank}/operations?limit=100&type={kind}"
    request = Request(path, headers={"Authorization": f"Bearer {TOKEN}"})
    with build_opener(ProxyHandler({})).open(request) as answer:
        return [each["id"] for each in json.load(answer)["operations"]]


def memories(url, bank):
    """The texts that the server holds."""
    return [item.text for item in _items(url, lambda c: c.alist_memories(bank, limit=1000))]


def documents(url, bank):
    return _items(url, lambda client: client.documents.list_documents(bank, limit=1000))


def _items(url, listing):
    """Asked with the official client, and none of our code."""

    async def ask():
        client = Hindsight(url, TOKEN)
        try:
            return (await listing(client)).items
        except NotFoundException:
            return []
        finally:
            await client.aclose()

    return asyncio.run(ask())
