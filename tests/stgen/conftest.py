import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ScriptedServer(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint. `answer(body)` gives a reply's text, or a dict with status, delay or finish."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.answer = lambda body: "hello"

    def script(self, *answers):
        remaining = list(answers)
        self.answer = lambda body: remaining.pop(0)

    def handle_error(self, request, address):
        """A client that has timed out has hung up."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        answer = self.server.answer(body)
        answer = {"text": answer} if isinstance(answer, str) else answer
        time.sleep(answer.get("delay", 0))
        choice = {"index": 0, "message": {"content": answer.get("text")}, "finish_reason": answer.get("finish", "stop")}
        document = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        if "status" in answer:
            document = {"error": {"message": answer.get("text", "no")}}
        payload = json.dumps(document).encode()
        self.send_response(answer.get("status", 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ScriptedServer() as started:
        threading.Thread(target=started.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield started
        started.shutdown()
