"""E-mail addresses: one spelling for each mailbox, and the domains that give out throw-away ones."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from tracio.base.errors import OperatorError
from tracio.base.user_files import read_text

MAX_EMAIL_LENGTH = 320
MAX_DOMAIN_LENGTH = 253
MAX_DOMAINS_FILE_BYTES = 32 << 20

# They forward to a real person's lasting mailbox. Some published lists hold them all the same.
RELAYS = frozenset(
    [
        *("privaterelay.appleid.com", "private.icloud.com", "icloud.com", "mozmail.com", "relay.firefox.com"),
        *("duck.com", "simplelogin.com", "simplelogin.co", "simplelogin.fr", "slmail.me", "aleeas.com"),
        *("passmail.com", "passmail.net", "passinbox.com", "passfwd.com", "addy.io", "anonaddy.com", "anonaddy.me"),
    ]
)


class InvalidEmail(OperatorError):
    pass


class Mailbox(NamedTuple):
    normalized: str
    domain: str  # of that spelling


class _Provider(NamedTuple):
    """One that delivers `name+tag` to `name`."""

    domain: str
    aliases: tuple[str, ...] = ()  # domains with the same mailboxes
    spelling: Mapping[int, int | None] = {}  # for the characters that it ignores, or takes for another


_MICROSOFT = {
    "outlook": "com at be cl co.id co.il co.nz co.th com.ar com.au com.br com.tr cz de dk es fr hu ie in it jp kr pt",
    "hotmail": "com at be ca ch cl co.il co.jp co.nz co.th co.uk com.ar com.au com.br com.mx com.tr cz de dk es fi fr"
    " gr hu it nl no se",
    "live": "com at be ca cl cn co.uk co.za com.ar com.au com.mx com.pt de dk fr ie in it jp nl no ru se",
    "msn": "com",
}
_PROVIDERS = {
    domain: provider
    for provider in (
        _Provider("gmail.com", ("googlemail.com",), str.maketrans("", "", ".")),
        _Provider("icloud.com", ("me.com", "mac.com")),
        _Provider("proton.me", ("protonmail.com", "protonmail.ch", "pm.me"), str.maketrans("", "", "._-")),
        _Provider("yandex.ru", ("ya.ru", "yandex.com", "yandex.by", "yandex.kz"), str.maketrans("-", ".")),
        *map(_Provider, ("fastmail.com", "fastmail.fm", "zohomail.com", "mailbox.org", "posteo.de")),
        *(_Provider(f"{name}.{end}") for name, ends in _MICROSOFT.items() for end in ends.split()),
    )
    for domain in (provider.domain, *provider.aliases)
}
_SUBDOMAINS_ARE_NAMES = ("fastmail.com", "fastmail.fm")  # tag@name.fastmail.com
_DOMAIN = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NOT_IN_A_NAME = re.compile(r'[\s@<>,;:"]')


def read_mailbox(text: str) -> Mailbox:
    """Elsewhere than at the providers above, `ann+1` and `a.nn` may be other people than `ann`, and so are kept."""
    name, _, host = text.strip().lower().rpartition("@")
    is_quoted = len(name) > 2 and name[0] == name[-1] == '"'
    if not name or len(text) > MAX_EMAIL_LENGTH or not name.isprintable():
        raise InvalidEmail(f"{text!r:.80} is not an e-mail address")
    if _NOT_IN_A_NAME.search(name):
        if not is_quoted:
            raise InvalidEmail(f"{text!r:.80} is not one e-mail address, with nothing around it")
        if not _NOT_IN_A_NAME.search(bare := re.sub(r"\\(.)", r"\1", name[1:-1])):
            name = bare
    if not name.isascii():
        name = unicodedata.normalize("NFC", name)
    domain = read_domain(host)
    if domain.partition(".")[2] in _SUBDOMAINS_ARE_NAMES:
        name, _, domain = domain.partition(".")
    if provider := _PROVIDERS.get(domain):
        name = name.partition("+")[0] or name
        name = name.translate(provider.spelling) or name
    return Mailbox(f"{name}@{domain}", domain)


@lru_cache(maxsize=4096)
def read_domain(text: str) -> str:
    """In lower case and ASCII. A provider's second domain is spelt as its first."""
    domain = text.lower()
    if not domain.isascii() and len(domain) <= MAX_DOMAIN_LENGTH:
        import idna

        try:
            domain = idna.encode(domain, uts46=True).decode()
        except UnicodeError:
            domain = ""
    domain = domain.removesuffix(".")
    if len(domain) > MAX_DOMAIN_LENGTH or not _DOMAIN.fullmatch(domain):
        raise InvalidEmail(f"{text!r:.80} is not a domain, such as example.com")
    return _PROVIDERS[domain].domain if domain in _PROVIDERS else domain


def with_parents(domain: str) -> list[str]:
    """`a.example.com`, `example.com` and `com`."""
    found = [domain]
    while domain := domain.partition(".")[2]:
        found.append(domain)
    return found


class DisposableDomains:
    def __init__(self, path: str = "") -> None:
        """Those in the operator's file, or else the package's, which is loaded when it is first needed."""
        self._domains: Collection[str] | None = _read_domains(path) if path else None

    def __contains__(self, domain: str) -> bool:
        if self._domains is None:
            from disposable_email_domains import blocklist

            self._domains = blocklist
        names = with_parents(domain)
        return any(map(self._domains.__contains__, names)) and RELAYS.isdisjoint(names)


def bare_domain(text: str) -> str:
    """Without what people put before a domain to mean all of its addresses."""
    return re.sub(r"^([*%]?@)?(\*?\.)?", "", text)


def _read_domains(path: str) -> set[str]:
    domains = set[str]()
    for number, line in enumerate(read_text(path, MAX_DOMAINS_FILE_BYTES).splitlines(), 1):
        try:
            domains.update(read_domain(bare_domain(each)) for each in re.findall(r'[^\s,;"\[\]]+', line.split("#")[0]))
        except InvalidEmail as error:
            raise OperatorError(f"{path}, line {number}: {error}") from None
    return {domain for domain in domains if "." in domain}  # the rest is a heading, and no mailbox has such a domain
