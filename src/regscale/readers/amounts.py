"""One number as people write it: decimal commas, grouped thousands, signs, currencies, units."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

CURRENCIES = "$€£¥₹₩₽₺₪฿"
_CODES = "USD|EUR|GBP|CHF"
_MONEY = rf"[A-Z]{{0,2}}[{CURRENCIES}]"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_MONEY}|(?:{_CODES}) )? ?"
    r"(?P<inner>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    r" ?(?P<after>[^\d\s.,()+:/_-][^\s,]{0,9})?"
)
_CURRENCY = re.compile(rf"{_MONEY}|{_CODES}")
# Accountants put the minus last, or brackets round the digits alone, and a dash for zero.
_LEDGER = [
    (re.compile(rf"({_MONEY}|{_CODES}) ?(\(?)[-\N{{EN DASH}}]\)?"), r"\1 0"),
    (re.compile(rf"[-\N{{EN DASH}}] ?({_MONEY}|{_CODES})"), r"0 \1"),
    (re.compile(r"([^(\d]{0,4})\(([^()]+)\)([^)\d]{0,4})"), r"-\1\2\3"),
    (re.compile(rf"(.*[\d%{CURRENCIES}]) ?-( ?[%{CURRENCIES}]?)"), r"-\1\2"),
    (re.compile(r"\N{EN DASH}(.*)"), r"-\1"),
    (re.compile(r"'(.*)"), r"\1"),  # how a spreadsheet is told to keep a cell as text
]
LIMIT, FLAG = "limit", "flag"
_REMARKS = [
    (re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)"), LIMIT),
    (re.compile(r"(.*\d) ?\+"), LIMIT),
    (re.compile(r"(?:[~≈]|ca?\. ) ?(.+)"), FLAG),
    (re.compile(r"(.*[\d%)]) ?(?:[*†‡]{1,3}|\([A-Za-z]{1,2}\)|\[\w{1,2}\]|[ᵃᵇᶜᵉᵖʳ])"), FLAG),
]
# As Eurostat and others write them. They could be units, so their column decides.
_LETTERED_FLAG = re.compile(r".*\d (?:[bcdefnprsuz]{1,3}|[AEFPRX])")
_LONGEST = 400  # characters
# Whole digits, in threes or in the Indian twos, then perhaps a fraction.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{group}' ])(?:\d{{3}}(?P=gap)|\d\d,)*\d{{3}})"
        rf"(?:[{mark}]\d*)?"
    )
    for mark, group in (".,", ",.")
}
_NO_GAPS = str.maketrans("", "", ".,' ")


class Amount(NamedTuple):
    """A number's value under each decimal mark that fits its digits, and what stands around it."""

    values: dict[str, float]
    digits: str
    before: str
    after: str
    ledger: bool = False
    remark: str = ""  # whether it is a limit, or has a flag

    @property
    def unit(self) -> str:
        """The currency, the unit or both."""
        return self.before + self.after

    @property
    def mark(self) -> str | None:
        """The decimal mark, if only one fits."""
        return next(iter(self.values)) if len(self.values) == 1 else None

    @property
    def reads_two_ways(self) -> bool:
        """Whether its only mark could be a decimal mark or could group thousands."""
        return len(self.values) == 2 and ("." in self.digits or "," in self.digits)


@lru_cache(maxsize=2**16)
def parse_amount(text: str) -> Amount | None:
    """Take a tidy text apart, or return None if it is no number."""
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        # Full-width forms only: NFKC would also turn a superscript into a digit.
        text = "".join(unicodedata.normalize("NFKC", c) if c > "\uff00" else c for c in text)
    for pattern, remark in _REMARKS:
        if (match := pattern.fullmatch(text)) and (found := _parse_signed(match[1])):
            return found._replace(remark=remark)
    return _parse_signed(text)


def has_lettered_flag(text: str) -> bool:
    """Whether a number is followed by letters that may be a flag, as in ``12.2 p``."""
    return _LETTERED_FLAG.fullmatch(text) is not None


def _parse_signed(text: str) -> Amount | None:
    if (amount := _parse(text)) and not amount.after.endswith("-"):
        return amount
    for pattern, plain in _LEDGER:
        if (match := pattern.fullmatch(text)) and (found := _parse(match.expand(plain).strip())):
            return found._replace(ledger=True)
    return amount


def is_currency(unit: str) -> bool:
    """Whether a unit is a sign or a code of money."""
    return _CURRENCY.fullmatch(unit) is not None


def is_number(text: str) -> bool:
    """Whether a text is a number with at most a sign of currency."""
    amount = parse_amount(text)
    if amount is None or amount.remark:
        return text in ("true", "false")
    return amount.unit in ("", *CURRENCIES)


def _parse(text: str) -> Amount | None:
    in_brackets = text.startswith("(") and text.endswith(")")
    match = _AMOUNT.fullmatch(text[1:-1] if in_brackets else text)
    if match is None:
        return None
    sign, before, inner, digits, power, after = match.groups("")
    minuses = in_brackets + (sign == "-") + (inner == "-")
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(digits):
            whole, _, fraction = digits.partition(mark)
            plain = whole.translate(_NO_GAPS)
            if not power or plain == whole:
                values[mark] = float(f"{'-' * bool(minuses)}{plain}.{fraction}{power}")
    return Amount(values, digits, before.strip(), after) if values and minuses < 2 else None
