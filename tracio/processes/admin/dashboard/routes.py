"""The dashboard's routes. A viewer opens every page, and only an analyst sends a form."""

from tracio.processes.admin.dashboard import (
    actions,
    connections,
    host,
    overview,
    records,
    reviews,
    rules,
    search,
    subjects,
)
from tracio.processes.admin.dashboard.signing_in import choose_site, show_form, sign_in, sign_out, signed_in
from tracio.processes.admin.guard import Routes, WithoutKey

ROUTES: Routes = {
    "/login": {"GET": WithoutKey(show_form), "POST": WithoutKey(sign_in)},
    "/logout": {"POST": WithoutKey(sign_out)},
    "/site": {"GET": signed_in(choose_site)},
    "/": {"GET": signed_in(overview.overview)},
    "/events": {"GET": signed_in(search.search_events)},
    "/events/{event_id}": {"GET": signed_in(subjects.event)},
    "/visitors/{visitor_id}": {"GET": signed_in(subjects.visitor)},
    "/accounts": {"GET": signed_in(search.search_accounts)},
    "/account": {"GET": signed_in(subjects.account)},
    "/connections": {"GET": signed_in(connections.connections)},
    "/rings": {"GET": signed_in(connections.rings)},
    "/sharing": {"GET": signed_in(connections.sharing)},
    "/reviews": {"GET": signed_in(reviews.queue), "POST": signed_in(reviews.give_verdict)},
    "/rules": {"GET": signed_in(rules.show), "POST": signed_in(rules.edit)},
    "/lists": {"GET": signed_in(records.lists), "POST": signed_in(records.add_entry)},
    "/audit-log": {"GET": signed_in(records.audit_log)},
    "/actions": {"POST": signed_in(actions.act)},
    "/accuracy": {"GET": signed_in(host.accuracy)},
    "/health": {"GET": signed_in(host.health)},
    "/install": {"GET": signed_in(host.install)},
}
