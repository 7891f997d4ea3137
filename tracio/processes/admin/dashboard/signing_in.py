"""Signing in and out, and the guard of every other page."""

import hmac
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import MAX_BODY_BYTES
from tracio.control.document import ApiKey, Site
from tracio.control.sites import DEMO_SITE
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.v3 import v3_refusal
from tracio.processes.admin.dashboard import sessions
from tracio.processes.admin.dashboard.forms import local_path, read_form
from tracio.processes.admin.dashboard.pages import is_https, render, wants_html
from tracio.processes.admin.dashboard.people import SITE_COOKIE, Person, end_session, name_from_proxy, person_of
from tracio.processes.admin.dashboard.troubles import troubles_of
from tracio.processes.admin.guard import SiteHandler, WithoutKey
from tracio.processes.admin.state import admin_of
from tracio.processes.admin_port import MAX_FORM_BYTES


def signed_in(view: SiteHandler) -> WithoutKey:
    """A session or a proxy's word stands in for the key. A form, which `state.form` then has, needs an analyst."""

    async def endpoint(request: Request) -> Response:
        admin, state = admin_of(request), request.state
        if outdated := v3_refusal(request):
            raise outdated
        if (person := await person_of(request)) is None:
            return _ask_to_sign_in(request)
        if (wanted := request.query_params.get("site", person.site.public_key)) != person.site.public_key:
            return _to_other_site(request, person, wanted)
        state.person, state.site, state.author = person, person.site, person.name
        state.troubles = troubles_of(admin)
        if request.method == "POST":
            if not person.may_act:
                raise Refusal(403, "feature_not_enabled", "you may look at this site, but not change it")
            state.form = await read_form(request, MAX_FORM_BYTES)
            if not hmac.compare_digest(state.form.get("token", "").encode(), person.form_token.encode()):
                raise Refusal(403, "forbidden", "this form is out of date or from another site; reload its page")
        return await view(request, admin.events(person.site))

    return WithoutKey(endpoint)


async def show_form(request: Request) -> Response:
    then = request.query_params.get("next")
    if "ticket" not in request.query_params:
        return _form(request, then)
    if access := sessions.redeem(admin_of(request).registry.vault.current(), request.query_params["ticket"]):
        if (person := await person_of(request)) and person.site.id == access[0].id and person.may_act:
            return RedirectResponse(local_path(then), 303)  # the ticket may give less
        return _open_session(request, *access, then)
    return _form(request, then, "This link has run out. The server prints a new one each time that it starts.")


async def sign_in(request: Request) -> Response:
    form = await read_form(request, MAX_BODY_BYTES)
    key = form.get("key", "").strip()
    admin = admin_of(request)
    if access := admin.secret_keys.find(admin.registry.vault.current(), key):
        return _open_session(request, *access, form.get("next"))
    if not wants_html(request):
        raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")
    if key.startswith("pk_"):
        return _form(request, form.get("next"), "That is a public key, for your pages. A secret key starts with sk_.")
    return _form(request, form.get("next"), "No site has this key.")


async def sign_out(request: Request) -> Response:
    admin, cookie = admin_of(request), request.cookies.get(sessions.COOKIE, "")
    await read_form(request, MAX_BODY_BYTES)
    if access := sessions.verify(admin.registry.vault.current(), cookie):
        await admin.redis.run(end_session, admin, access[0], cookie)
    response = RedirectResponse("/", 303)
    response.delete_cookie(sessions.COOKIE)
    return response


async def choose_site(request: Request, events: SiteEvents) -> Response:
    """The cookie is only a wish: each request checks the role."""
    chosen = (site for site in request.state.person.sites if str(site.id) == request.query_params.get("id"))
    return _switch(request, next(chosen, None), "/")


def _to_other_site(request: Request, person: Person, public_key: str) -> Response:
    """For a link that names its site, as the demo page's does."""
    if site := next((site for site in person.sites if site.public_key == public_key), None):
        return _switch(request, site, str(request.url.replace(scheme="", netloc="").remove_query_params("site")))
    problem = f"That link is for another site than {person.site.name}. Sign in with its key."
    return _form(request, str(request.url.replace(scheme="", netloc="")), problem)


def _switch(request: Request, site: Site | None, then: str) -> Response:
    response = RedirectResponse(local_path(then), 303)
    if site:
        response.set_cookie(SITE_COOKIE, str(site.id), secure=is_https(request), httponly=True, samesite="lax")
    return response


def _ask_to_sign_in(request: Request) -> Response:
    here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    if request.url.path == "/":
        return _form(request, here)
    return RedirectResponse("/login" if request.method == "POST" else f"/login?{urlencode({'next': here})}", 303)


def _form(request: Request, then: str | None, problem: str = "") -> Response:
    sites, name = admin_of(request).registry.vault.current().sites, name_from_proxy(request)
    stranger = "" if any(name in site.people for site in sites) else name
    demo = DEMO_SITE if any(site.name == DEMO_SITE for site in sites) else ""
    values = {"then": local_path(then), "problem": problem, "stranger": stranger, "demo": demo}
    return render(request, "login", 403 if problem else 200, **values)


def _open_session(request: Request, site: Site, key: ApiKey, then: str | None) -> Response:
    response, cookie = RedirectResponse(local_path(then), 303), sessions.issue(site, key)
    response.set_cookie(
        sessions.COOKIE, cookie, sessions.LIFETIME_S, secure=is_https(request), httponly=True, samesite="lax"
    )
    return response
