"""An OpenAI-compatible endpoint on the loopback interface that answers as a test says."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedServer(ThreadingHTTPServer):
    """`answer(body)` gives a reply's text, or a dict with any of text, finish, usage, status, body and delay."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.paths = [], set(), set()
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
        self.server.keys.add(self.headers["Authorization"].removeprefix("Bearer "))
        self.server.paths.add(self.path)
        self.server.last_headers = str(self.headers)
        answer = self.server.answer(body)
        answer = {"text": answer} if isinstance(answer, str) else answer
        time.sleep(answer.get("delay", 0))
        document = response_body(answer)
        payload = (document if isinstance(document, str) else json.dumps(document)).encode()
        self.send_response(answer.get("status", 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        if answer.get("retry_after", True):
            self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


def response_body(answer):
    if "body" in answer:
        return answer["body"]
    if "status" in answer:
        return {"error": {"message": answer.get("text", "no")}}
    choice = {"index": 0, "message": {"content": answer.get("text")}, "finish_reason": answer.get("finish", "stop")}
    return {"choices": [choice], "usage": answer.get("usage", {"prompt_tokens": 100, "completion_tokens": 10})}


@contextmanager
def serving():
    with ScriptedServer() as started:
        threading.Thread(target=started.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield started
        finally:
            started.shutdown()
