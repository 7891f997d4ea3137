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

    @staticmethod
    def read(answer):
        """What a reader sees of the page's main part."""
        main = answer.text.partition("<main")[2].partition(">")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())

    @staticmethod
    def field(answer, name):
        return re.search(rf'name="{name}" value="(\w+)"', answer.text)[1]

    def text(self, path, **query):
        return self.read(self.get(path, params=query or None).raise_for_status())

    def rows(self, path, **query):
        answer = self.get(path, params={**query, "format": "jsonl"}).raise_for_status()
        return [json.loads(line) for line in answer.content.splitlines()]

    def token(self):
        return self.field(self.get("/lists"), "token")

    def submit(self, path, **form):
        return self.post(path, data={"token": self.token(), **form})

    def set_rules(self, text):
        form = {"text": text, "base": self.field(self.get("/rules"), "base")}
        tried = self.field(self.submit("/rules", **form), "tried")
        self.submit("/rules", **form, tried=tried, save="yes").raise_for_status()
