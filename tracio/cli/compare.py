"""`tracio compare`."""

import argparse

import msgspec

from tracio.base.errors import OperatorError
from tracio.cli.options import SHARED_STATE, Commands, add_command, registry_of
from tracio.cli.stored import add_period, read_rows


def register(commands: Commands) -> None:
    parser = add_command(commands, "compare", compare, (*SHARED_STATE, "clickhouse", "clickhouse_cluster"))
    parser.add_argument("site", metavar="SITE")
    parser.add_argument("--tag", default="old_visitor_id", help="the tag with the other ID (default: %(default)s)")
    add_period(parser)


def compare(arguments: argparse.Namespace) -> None:
    """Compare tracio's visitor IDs with another service's, which the site's events have in a tag."""
    from tracio.events import comparison

    registry = registry_of(arguments, read_only=True)
    site = registry.latest().site(arguments.site)
    found = comparison.compare(read_rows(registry.settings, site, arguments.days, arguments.tag))
    if not found.events:
        raise OperatorError(f"no event of {site.name} has text in the tag {arguments.tag!r}; name another with --tag")
    if arguments.json:
        print(msgspec.json.encode(found).decode())
        return
    print(f"{found.events:,} tagged events, with {found.visitor_ids:,} IDs of tracio's and {found.other_ids:,} others")
    if found.agreement is None:
        print("\nNo visitor has come back yet, so there is nothing to compare.")
        return
    print(f"\nAgreement  {found.agreement:.1%} of the {found.returning_events:,} events of visitors who came back")
    for label, count, about, examples in (
        ("Splits", found.splits, "of the other IDs have several of tracio's", found.largest_splits),
        ("Merges", found.merges, "of tracio's IDs have several of the others", found.largest_merges),
    ):
        print(f"{label:<11}{count:,} {about}")
        for each in examples:  # a browser wrote the tag, so it is shown escaped
            print(f"  {each.id!r} has {each.count:,}: {', '.join(map(repr, each.ids))}")
