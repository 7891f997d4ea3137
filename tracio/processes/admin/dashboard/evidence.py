"""The terms of the matching model, in words for someone who has not read it."""

_LEVELS = {"same": "same {}", "changed": "other {}", "near": "an everyday change of {}", "older": "an older {}"}
_INDEXES = {
    "hardware_index": "hardware",
    "software_index": "fonts, languages and timezone",
    "setup_index": "hardware, fonts and languages",
    "exact_index": "signals, screen and version too",
}
_INDEX_LEVELS = {
    "shared": "same {}",
    "alone": "nobody else has this {}",
    "crowd": "others have this {} too",
    "crowd_of_others": "only others have this {}",
}
_OTHERS = {
    "visitor.prior": "starting odds",
    "visitor.rivals": "other visitors fit too",
    "visitor.absence": "time away",
    "visitor.long_absence": "a long time away",
    "visitor.absence_without_update": "time away with no browser update",
    "visitor.age": "how long it has been known",
    "visitor.visits": "its number of visits",
    "visitor.storages": "how often it has cleared its storage",
    "visitor.overdue": "away for longer than usual",
    "visitor.first_return": "it had come only once",
    "visitor.former_twins": "identical devices once shared its ID",
    "network.same_address": "an address that it has used",
    "network.same_range": "near an address that it has used",
    "network.other": "a network that it has not used",
    "network.visits": "its visits from this address",
    "network.crowd": "similar browsers on this network",
    "network.alone": "no similar browser on this network",
    "network.settled": "it keeps to few networks",
    "network.used": "its number of networks",
    "fonts.count": "the number of fonts",
    "site.youth": "the site has met few devices yet",
    "phone_screen.changed": "another phone screen",
    "signals.many_changed": "several changes at once",
    "storages.kept": "several of its browsers are in use",
    "storages.brief": "it has used private windows",
    "storages.returned": "an earlier storage of it came back",
    "others.copies": "it may have other IDs",
    "others.copies_made_here": "a lookalike began at its address",
    "others.twins": "identical devices are known",
    "others.at_address": "other candidates at this address",
    "others.in_range": "other candidates nearby",
    "others.elsewhere": "other candidates elsewhere",
}


def evidence_in_words(term: str) -> str:
    subject, _, level = term.partition(".")
    if term in _OTHERS:
        return _OTHERS[term]
    if subject in _INDEXES:
        return _INDEX_LEVELS[level].format(f"set of {_INDEXES[subject]}")
    return _LEVELS.get(level, "{}").format(subject.replace("_", " "))
