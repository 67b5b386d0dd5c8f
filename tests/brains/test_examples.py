"""The brains under examples/ that think ahead or elsewhere."""

import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest

import loopengine

EXAMPLES = Path(__file__).parents[2] / "examples"


def play(brain, ticks, **keys):
    changes = {f"brains.left.{key}": value for key, value in keys.items()}
    brains = {"left": str(EXAMPLES / brain), "right": "bot-perfect"}
    return loopengine.run("pong", brain=brains, set=changes, fast=True, view="none", ticks=ticks, seed=1)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_node_brain_returns_every_ball():
    assert play("node/bot.yaml", 1000)["result"]["right"] == 0


def test_the_tree_search_returns_every_ball_though_it_is_late():
    assert play("search/search.yaml", 1000, latency_ticks=10)["result"]["right"] == 0


@pytest.fixture
def server(monkeypatch):
    """A stand-in for a model's server, on loopback. It plays well unless its `content` is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.questions.append((self.path, self.headers["Authorization"], question))
            seen = json.loads(question["messages"][-1]["content"])
            content = mock.content or json.dumps({"set": {"move": 1 if seen["arrival"] > seen["y"] else -1}})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.questions, mock.content, mock.url = [], None, f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def test_the_language_model_gets_the_schema_and_its_answers_play(server, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", "made-up")
    report = play("llm/chat.yaml", 80, url=server.url, key_variable="MOCK_KEY", trigger={"every": 5})
    assert (report["result"]["right"], report["brains"]["left"]["errors"]) == (0, 0)
    path, authorization, question = server.questions[0]
    assert (path, authorization) == ("/v1/chat/completions", "Bearer made-up")
    schema = question["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["set"]["properties"]["move"]["enum"] == [-1, 0, 1]


def test_a_language_model_that_answers_in_prose_is_a_fault(server):
    server.content = "I would move up."
    with pytest.raises(loopengine.RunError, match="no decision from"):
        play("llm/chat.yaml", 3, url=server.url)
