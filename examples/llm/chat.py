"""A language model behind an OpenAI-style address. It fits any game, and needs `pip install httpx`."""

import json
import os

import httpx

import loopengine
from loopengine import Brain, Decision, ThinkError, decision_schema
from loopengine.plugin import jsonable


class Chat(Brain):
    class Settings(loopengine.Settings):
        url: str
        model_name: str
        prompt: str
        key_variable: str | None = None
        """The environment variable that holds the API key, if the server wants one."""

    external = True  # The thinking happens elsewhere, so `latency_ticks: measured` charges wall time.

    def setup(self):
        self.schema = decision_schema(self.context, strict=True)
        self.headers = {}
        if variable := self.settings.key_variable:
            if variable not in os.environ:
                raise loopengine.InputError(f"the environment variable {variable} is not set")
            self.headers["Authorization"] = f"Bearer {os.environ[variable]}"

    async def think(self, percept):
        """When the answer is no longer wanted, the engine cancels this, which closes the connection."""
        question = {
            "model": self.settings.model_name,
            "temperature": 0,
            "messages": [
                {"role": "system", "content": f"{self.settings.prompt}\nAnswer in JSON."},
                {"role": "user", "content": json.dumps(jsonable(percept))},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "decision", "strict": True, "schema": self.schema},
            },
        }
        try:
            async with httpx.AsyncClient(
                base_url=self.settings.url, headers=self.headers, timeout=None
            ) as client:
                reply = await client.post("chat/completions", json=question)
            answer = reply.raise_for_status().json()["choices"][0]["message"]["content"]
            return Decision(set=json.loads(answer)["set"])
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            raise ThinkError(f"no decision from {self.settings.url}: {error!r}") from None
