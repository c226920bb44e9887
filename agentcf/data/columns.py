"""Which column is which, going by the names that people use."""

import re
from collections.abc import Iterable, Mapping, Sequence

from agentcf.errors import AgentCFError, suggest


def _names(stems: str, endings: str = "") -> set[str]:
    return {stem + ending for stem in stems.split() for ending in endings.split() or [""]}


_PEOPLE = "user customer cust client member household visitor reviewer buyer shopper account subscriber"
_THINGS = "item product prod article movie film book track song game stock sku lineitem recipe business"
_IDS = "id no nr num number code key"
_TITLES = _names(_THINGS, "name title")
_EVENTS = "invoice order purchase transaction event review rating sale"

# For each role, tiers of names. The first tier with a match wins; two matches in it are ambiguous.
NAMES: dict[str, list[set[str]]] = {
    "user": [
        _names(_PEOPLE, _IDS) | _names("uid"),
        _names(_PEOPLE),
        _names(_PEOPLE, "email") | _names("email emailaddress"),
        _names(_PEOPLE, "name"),
    ],
    "item": [
        _names("parentasin"),
        _names(_THINGS, _IDS) | _names("sku asin isbn iid upc ean lineitemsku productsku itemsku"),
        _names("item product article movie film book track song game"),
        _TITLES | _names("title"),
    ],
    "time": [
        _names("timestamp unixreviewtime datetime unixtime ts") | _names(_EVENTS, "timestamp datetime"),
        _names(_EVENTS, "date") | _names("date createdat orderedat purchasedat ratedat tdat"),
        _names(_EVENTS, "time") | _names("time"),
    ],
    "rating": [_names("rating overall stars starrating bookrating userrating reviewscore"), _names("score")],
    "quantity": [_names("quantity qty units lineitemquantity quantityordered orderquantity")],
    "event": [_names("event eventtype action transactiontype"), _names("status orderstatus financialstatus")],
    "review": [_names("reviewtext review reviewbody"), _names("text comment")],
    "title": [_TITLES, _names("title"), _names("item product article movie film book")],
    "categories": [
        _names("categories genres"),
        _names("category genre class") | _names("product item", "category categories"),
        _names("categoryname producttype maincategory maincat department"),
        _names("tags"),
    ],
    "description": [
        _names("description desc") | _names(_THINGS, "description desc"),
        _names("overview plot"),
    ],
    "brand": [_names("brand brandname"), _names("store manufacturer")],
    "year": [_names("releaseyear")],
}
NAMES["item_key"] = [*NAMES["item"][:2], _names("id"), *NAMES["item"][2:]]
_KNOWN = {name for tiers in NAMES.values() for tier in tiers for name in tier} | {"name"}
_NOUNS = {"user": "a user id", "item": "an item id", "item_key": "an item id"}


def normal(name: str) -> str:
    """`Customer ID`, `customer_id` and RecBole's `customer_id:token` are one name."""
    return re.sub(r"[\W_]+", "", re.sub(r":(token|float)(_seq)?$|\s*[(\[].*[)\]]\s*$", "", name).lower())


def is_known(name: str, chosen: Iterable[str] = ()) -> bool:
    return normal(name) in _KNOWN or any(normal(name) == normal(other) for other in chosen)


def find(
    place: str, columns: Sequence[str], roles: Iterable[str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The column for each role that has one. `chosen` holds those that the user named."""
    found = {}
    for role in roles:
        if role in chosen:
            if (name := chosen[role]).lower() == "none" and role not in _NOUNS:
                continue
            matches = [name] if name in columns else [c for c in columns if normal(c) == normal(name)]
            if not matches:
                raise AgentCFError(f"{place}: data.{role} names no column '{name}'. {suggest(name, columns)}")
        else:
            tiers = ([c for c in columns if normal(_undoubled(c)) in tier] for tier in NAMES[role])
            matches = next(filter(None, tiers), [])
        if len(matches) > 1 and role not in ("brand", "year"):
            raise AgentCFError(
                f"{place}: more than one column could be the {role} ({', '.join(matches)}). "
                f"Name it with --set data.{role}=COLUMN."
            )
        if matches:
            found[role] = matches[0]
        elif role in _NOUNS:
            raise AgentCFError(
                f"{place}: no column looks like {_NOUNS[role]} (found: {', '.join(columns[:30])}). "
                f"Name it with --set data.{role}=COLUMN."
            )
    return found


def _undoubled(name: str) -> str:
    """Polars renames the second of two equal headers; it is still a rival of the first."""
    return re.sub(r"_duplicated_\d+$", "", name)
