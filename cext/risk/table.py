"""The tables of flags and of findings. A position in either is stored in events, so rows are only ever appended."""

from enum import IntFlag, auto
from typing import NamedTuple

MAX_POINTS = 1000  # of one finding, so that any sum fits the score's 16 bits


class Flag(IntFlag):
    """A yes or no of the server API. An event has each as true, false or not measured."""

    ASSESSED = auto()  # measured on every event but those of 0.1.0
    BAD_BOT = auto()
    GOOD_BOT = auto()
    TAMPERING = auto()
    ANTI_DETECT_BROWSER = auto()
    ODDITY = auto()  # a sign of tampering that honest devices show too
    VIRTUAL_MACHINE = auto()
    INCOGNITO = auto()
    PRIVACY_SETTINGS = auto()
    DEVELOPER_TOOLS = auto()
    HIGH_ACTIVITY = auto()
    VPN = auto()
    PUBLIC_VPN = auto()
    RELAY = auto()
    TIMEZONE_MISMATCH = auto()
    TOR = auto()
    DATACENTER = auto()


class Finding(NamedTuple):
    code: str
    points: int  # unless the site sets its own
    flags: Flag  # that it makes true
    message: str


_NONE = Flag(0)

# fmt: off
FINDINGS = (
    Finding("unverified_client", 6, _NONE,
            "The request lacks the agent's probes, so it comes from a script or an old agent."),
    Finding("webdriver", 7, Flag.BAD_BOT, "The browser says that a program controls it."),
    Finding("headless_user_agent", 7, Flag.BAD_BOT, "The user agent is that of a browser with no window."),
    Finding("scripted_request", 7, Flag.BAD_BOT, "The request claims to be the agent's, but no browser sent it."),
    Finding("platform_mismatch", 8, Flag.TAMPERING, "The user agent names one system and the platform another."),
    Finding("gpu_mismatch", 8, Flag.TAMPERING, "The graphics driver belongs to another system than the user agent's."),
    Finding("engine_mismatch", 8, Flag.TAMPERING, "The browser has features that the one in its user agent lacks."),
    Finding("impossible_value", 8, Flag.TAMPERING, "The browser reports hardware that no device has."),
    Finding("user_agent_mismatch", 8, Flag.TAMPERING, "The page and the request have different user agents."),
    Finding("client_hints_mismatch", 8, Flag.TAMPERING, "The request's client hints contradict its user agent."),
    Finding("inconsistent_device", 6, Flag.TAMPERING, "Several details do not fit the device that it claims to be."),
    Finding("unusual_value", 2, _NONE, "The browser reports hardware that hardly any such device has."),
    Finding("unusual_gpu", 2, Flag.ODDITY, "The graphics card is an unlikely one for the user agent's system."),
    Finding("unusual_fonts", 2, Flag.ODDITY, "The fonts are those of another system than the user agent's."),
    Finding("unusual_touch", 2, Flag.ODDITY, "The user agent is a phone's, but there is no touch screen."),
    Finding("unusual_headers", 2, Flag.ODDITY, "The request's language or browser version differs from the page's."),
    Finding("missing_headers", 2, _NONE, "The request lacks headers that its browser always sends."),
    Finding("virtual_gpu", 6, Flag.VIRTUAL_MACHINE, "The graphics card is a virtual machine's."),
    Finding("address_burst", 4, _NONE, "This visitor is one of many new ones from its address within minutes."),
    Finding("network_burst", 3, _NONE, "This visitor is one of many new ones from its network within minutes."),
    Finding("high_activity", 4, Flag.HIGH_ACTIVITY, "This device has made very many visits within a day."),
    Finding("impossible_travel", 4, _NONE, "The visit is too far from the one before for the time between them."),
    Finding("tor_exit", 14, Flag.TOR, "The address is an exit of the Tor network."),
    Finding("public_vpn", 4, Flag.VPN | Flag.PUBLIC_VPN, "The address belongs to a public VPN."),
    Finding("relay", 4, Flag.VPN | Flag.RELAY, "The address belongs to a relay, such as iCloud Private Relay."),
    Finding("datacenter", 4, Flag.DATACENTER, "The address is in a data centre."),
    Finding("timezone_mismatch", 3, Flag.TIMEZONE_MISMATCH, "The timezone does not fit the address's country."),
    Finding("spoofed_bot", 7, Flag.BAD_BOT, "The request claims to be a known bot's, but fails that bot's proof."),
    Finding("driver_traces", 7, Flag.BAD_BOT, "A program that controls browsers has left its variables in the page."),
    Finding("headless_browser", 7, Flag.BAD_BOT, "The browser behaves as one with no window and no screen."),
    Finding("emulated_screen", 7, Flag.BAD_BOT, "A program has given the page a screen smaller than its own window."),
    Finding("hidden_automation", 8, Flag.BAD_BOT | Flag.TAMPERING | Flag.ANTI_DETECT_BROWSER,
            "A script has changed the parts of the browser that would show automation."),
    Finding("worker_mismatch", 8, Flag.TAMPERING, "The page and its background worker name different systems."),
    Finding("patched_browser", 3, Flag.ODDITY, "A script or an extension changes what the browser says of itself."),
    Finding("private_window", 4, Flag.INCOGNITO, "The page is open in a private window."),
    Finding("fingerprint_protection", 2, Flag.PRIVACY_SETTINGS, "The browser protects itself against fingerprinting."),
    Finding("developer_tools", 8, Flag.DEVELOPER_TOOLS, "Developer tools are open, or a program reads the console."),
    Finding("twin_run", 6, _NONE, "This visitor is one of several new ones within days that all look like one device."),
    Finding("copied_token", 8, _NONE, "This browser came with a token that was issued to another machine."),
    Finding("automated_input", 6, _NONE, "The input is a program's. The findings with no points name its signs."),
    # Each has the name of its probe, and comes only with `automated_input`.
    Finding("pointer_jumps", 0, _NONE, "The mouse appears on each thing that it clicks, with no way there."),
    Finding("computed_path", 0, _NONE, "The mouse's path is finer than any mouse reports."),
    Finding("jittery_path", 0, _NONE, "The mouse's path has noise that no hand makes."),
    Finding("no_pressure", 0, _NONE, "The mouse's button goes down with no pressure."),
    Finding("scripted_steps", 0, _NONE, "A script alone moves through the form, or sends it."),
    Finding("instant_keys", 0, _NONE, "Keys are released at once."),
    Finding("unshifted_keys", 0, _NONE, "Capitals are typed without Shift."),
    Finding("keyless_text", 0, _NONE, "Text arrives with no key pressed."),
    Finding("tls_mismatch", 4, _NONE, "The TLS handshake is not this browser's: a script or a proxy made it."),
)
# fmt: on

POSITIONS = {finding.code: position for position, finding in enumerate(FINDINGS)}
