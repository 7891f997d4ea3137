"""A person at the dashboard, for the tests that need no browser."""

import html
import json
import re

import httpx


class Analyst(httpx.Client):
    def __init__(self, server, secret_key=None, **options):
        super().__init__(base_url=server.admin_url, timeout=60, follow_redirects=True, **options)
        if secret_key:
            self.post("/login", data={"key": secret_key})

    def __enter__(self):
        return self  # signing in has opened it

    def text(self, path, **query):
        """What a reader sees of the page's main part."""
        page = self.get(path, params=query or None).raise_for_status().text.partition("<main")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())

    def rows(self, path, **query):
        answer = self.get(path, params={**query, "format": "jsonl"}).raise_for_status()
        return [json.loads(line) for line in answer.content.splitlines()]

    def token(self):
        return re.search(r'name="token" value="(\w+)"', self.get("/lists").text)[1]

    def submit(self, path, **form):
        return self.post(path, data={"token": self.token(), **form})
