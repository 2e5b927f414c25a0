import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support_bot import llm


class Provider(BaseHTTPRequestHandler):
    """Answers each request with the next body in the server's script."""

    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        body = json.dumps(self.server.script.pop(0)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


@pytest.fixture
def provider(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.script, server.requests = [], []
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        llm.claude.cache_clear()
        llm.gpt.cache_clear()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
