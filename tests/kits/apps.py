"""The kits' examples, each running in its framework against a real server."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.harness.processes import Service, eventually, free_port, is_listening, program
from tests.kits.people import AllauthPerson, BetterAuthPerson, DjangoPerson
from tests.node import AGENT
from tests.processes.admin.backend import Backend
from tests.test_readme import ROOT

HERE = Path(__file__).parent
INSTALLED = HERE / "node/node_modules"
RULES = HERE / "rules.toml"


class App(Service):
    """A copy of an example, with a site of its own. The example prints its mail."""

    def __init__(self, directory, server):
        super().__init__(directory / "log")
        self.directory, self.server, self.backend = directory / "app", server, Backend(server)
        self.site, self.port = self.backend.site, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {"TRACIO_PUBLIC_KEY": self.site.public_key, "TRACIO_SECRET_KEY": self.site.secret_key}
        server.cli("rules", "set", self.site.name, RULES)
        leftovers = shutil.ignore_patterns("node_modules", "*.sqlite")
        shutil.copytree(ROOT / "examples" / self.example, self.directory, ignore=leftovers)
        ports = {"8080": server.port, "8081": server.admin_port, "3000": self.port}
        settings = self.directory / self.settings
        settings.write_text(re.sub(r"(?<=0\.1:)\d+", lambda found: str(ports[found[0]]), settings.read_text()))

    def is_ready(self):
        return is_listening(self.port)

    def mails(self, address):
        mails = self.log.replace("=\n", "").split("To: ")[1:]
        return [mail for mail in mails if mail.startswith(f"{address}\n")]

    def mailed(self, address, pattern):
        return eventually(lambda: re.findall(pattern, "".join(self.mails(address))), 10)[-1]

    def code(self, address):
        return self.mailed(address, r"\b[A-Z2-7]{5}-[A-Z2-7]{5}\b")

    def link(self, address):
        return self.mailed(address, f"{self.url}/\\S+")

    def decisions(self, **query):
        """The oldest first."""
        return self.backend.call("/v4/decisions", **query)["decisions"][::-1]

    def devices(self, linked_id):
        return self.backend.call("/v4/devices", linked_id=linked_id)["devices"]


class Django(App):
    example, settings, module, person = "django", "shop/settings.py", "plain", DjangoPerson

    def __init__(self, directory, server):
        super().__init__(directory, server)
        places = f"{HERE / 'django'}:{ROOT / 'client'}"
        self.environment |= {"DJANGO_SETTINGS_MODULE": self.module, "PYTHONPATH": places, "PYTHONUNBUFFERED": "1"}
        assert (done := self.manage("migrate")).returncode == 0, done.stderr

    def manage(self, *arguments):
        command = [sys.executable, self.directory / "manage.py", *arguments]
        return subprocess.run(command, env=self.full_environment, cwd=self.directory, capture_output=True, text=True)

    def command(self):
        return [sys.executable, self.directory / "manage.py", "runserver", "--noreload", "--skip-checks", self.port]


class Allauth(Django):
    module, person = "with_allauth", AllauthPerson


class BetterAuth(App):
    example, settings, script, person = "better-auth", "auth.js", "server.js", BetterAuthPerson

    def __init__(self, directory, server):
        super().__init__(directory, server)
        assert INSTALLED.is_dir(), "Better Auth is not installed; `make test-all` installs it"
        shutil.copytree(AGENT, self.directory / "node_modules/tracio-agent")
        for name in ("better-auth", "better-sqlite3"):
            (self.directory / "node_modules" / name).symlink_to(INSTALLED / name)
        for name in ("variants.js", "typed.mts"):
            shutil.copy(HERE / "node" / name, self.directory)
        flags = "--bundle", "--format=esm", "--outfile=dist/page.js", "--log-level=error"
        subprocess.run([ROOT / "agent/node_modules/.bin/esbuild", "page.js", *flags], cwd=self.directory, check=True)

    def command(self):
        return ["env", "--chdir", self.directory, program("node"), self.script]


class BetterAuthVariants(BetterAuth):
    script = "variants.js"
