"""What a column's name says that it holds."""

import re
from functools import lru_cache

from regscale.data.types import Floats

_SUFFIXES = r"(?: (?:id|no|nr|num|number|name|code|key|ref|uuid)|id|no|nr|num|code)?"
_SUBJECTS = (
    "subject|subj|patient|pat|participant|person|individual|respondent|customer|cust|client|user"
    "|member|household|hh|family|fam|student|pupil|child|mother|employee|worker|account|player|athlete"
    "|donor|driver|borrower|policyholder|speaker|animal|mouse|rat|dog|cow|pig|chick|plant|tree"
)
_PLACES_AND_THINGS = (
    "city|town|village|county|state|province|region|district|country|nation|area|zone|neighbou?rhood"
    "|zip|zipcode|postcode|postal|fips|iso|tract|location|place|site|station|airport|origin|dest"
    "|destination|route|school|hospital|clinic|store|shop|branch|outlet|warehouse|market|restaurant"
    "|hotel|firm|company|department|dept|product|prod|item|sku|upc|article|brand|model|category"
    "|industry|sector"
)
_CALENDAR = "dates?|datetime|time|timestamp|year|yr|season|quarter|qtr|month|week|day|period|wave"
_BIRTH = "birth|birthday|birthdate|birthyear|born|dob|yob|built|founded|manufactured|vintage"


@lru_cache(maxsize=1)  # a name meets several patterns in turn
def words(name: str) -> str:
    """Spell ``patientID``, ``Patient_Id`` and ``patient.id`` as ``patient id``."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def names_subject(name: str) -> bool:
    """Whether a name is that of a person or an animal, or of their identifier."""
    pattern = f"(?:{_SUBJECTS}){_SUFFIXES}|[psu]?id(?:code)?|mrn|(?:.* )?hid"
    return bool(re.fullmatch(pattern, words(name)))


def names_place_or_thing(name: str) -> bool:
    """Whether a name is that of a place, a shop or a product, which new rows will meet again."""
    endings = "(?:id|no|nr|num|code|name|fips?)"
    return _has_word(f"(?:{_PLACES_AND_THINGS}){endings}?|(?:sch|dist|loc) ?{endings}", name)


def names_code(name: str) -> bool:
    """Whether a name ends as that of an identifier does."""
    return bool(re.search(r"(?:id|code|\b(?:no|nr|key|ref))$", words(name)))


def names_calendar(name: str) -> bool:
    """Whether a name has a word for a date or a part of one."""
    return _has_word(_CALENDAR, name) or name == "t"


def names_date(name: str) -> bool:
    """Whether a name has a word for a whole date."""
    return _has_word(
        "dates?|datetime|timestamp|dt|datum|fecha|dob|birthdate|(?:start|end)date", name
    )


def names_birth(name: str) -> bool:
    """Whether a name is of when something began, which tells its age and not when it was seen."""
    return _has_word(_BIRTH, name)


def are_years(name: str, values: Floats) -> bool:
    """Whether most values are years of our era, under a name that allows it."""
    if not (names_calendar(name) or names_birth(name)):
        return False
    return bool(((values > 1000) & (values < 2200)).mean() > 0.9)


def _has_word(pattern: str, name: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words(name)))
