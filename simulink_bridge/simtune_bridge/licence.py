"""Tells a licence refusal from any other error, by its text."""

import re

from simtune_bridge.errors import NoLicence


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Compile alternatives, in which LICENCE stands for either spelling and for the plural."""
    return re.compile("|".join(patterns).replace("LICENCE", r"licen[cs]es?\b"), re.IGNORECASE)


# The wordings of MathWorks, FlexNet, RLM, LM-X, Sentinel, DSLS and the programs that use them.
_NO_SEAT_OR_SERVER = (
    r"licensed number of users already reached|maximum number of (?:\w+ )?users.{0,40}reached",
    r"\ball\b.{0,40}\bLICENCE.{0,20}\bin use|LICENCE.{0,20}\b(?:all|already) in use",
    r"(?:cannot|can't|could not|couldn't|unable to|failed to|error) "
    r"(?:connect|reach|contact|communicat|read data|talk).{0,40}\bLICENCE",
    r"LICENCE (?:server|manager|daemon).{0,60}"
    r"(?:\bdown\b|not respond|unreachable|not reachable|unavailable|not available|not running"
    r"|timed out|busy|refused)",
    r"(?:communications? error|connection).{0,30}LICENCE server.{0,30}(?:lost|failed|\(-\d+\))",
    r"(?:lost connection|no connection|communications? error|connection refused).{0,30}LICENCE",
    r"(?:not enough|insufficient|no free|no more|out of) (?:\S+ ){0,2}LICENCE",
    r"request(?:ed)? (?:for )?more LICENCE than|LICENCE (?:limit|count) (?:\w+ )?(?:reach|exceed)",
)
_MISSING_OR_INVALID = (
    r"(?:LICENCE(?: file| key| for \S+)?|licensed feature) (?:has |is |have )?expired",
    r"\bfeature has expired|no such feature exists|no LICENCE for product",
    r"invalid (?:\(inconsistent\) )?LICENCE|LICENCE (?:file |key )?is (?:invalid|not valid)",
    r"(?:wrong|invalid) host(?:id)?\b.{0,80}LICENCE|cannot find LICENCE file",
)
REFUSAL = _any_of(
    r"MATLAB:license:|LICENCE manager error|licensing error|\blicen[cs]e ?(?:error|failure)\b(?!s)",
    r"\b(?:flexnet|flexlm|rlm|lm-?x|dsls|sentinel)(?: licen[cs]e)? error",
    r"LICENCE (?:check[- ]?out|request|acquisition)\b.{0,40}\b(?:failed|error|denied|refused)",
    r"check[- ]?out of\b.{0,40}LICENCE.{0,40}\bfailed|error checking out\b.{0,40}LICENCE",
    r"(?:unable to|failed to|cannot|can't|could not|couldn't) "
    r"(?:check[- ]?out|obtain|acquire|get)\b.{0,80}\bLICENCE",
    r"\bno (?:\S+ ){0,2}LICENCE (?:\w+ ){0,2}available|\bno available LICENCE",
    r"LICENCE (?:is |are |was )?(?:currently )?(?:not available|unavailable|denied)",
    *_NO_SEAT_OR_SERVER,
    *_MISSING_OR_INVALID,
)
TEMPORARY = _any_of(*_NO_SEAT_OR_SERVER)
PERMANENT = _any_of(*_MISSING_OR_INVALID)
GRANTED = _any_of(
    r"LICENCE (?:for \S+ )?(?:was |is )?(?:successfully )?(?:checked out|granted|acquired|obtained)"
    r"(?! by)",
    r"LICENCE (?:check[- ]?out:? )?(?:ok\b|succe)",
    r"^\W*(?:successfully )?(?:checked out|acquired|obtained|got)\b.{0,40}LICENCE",
)
REMARK = _any_of(
    r"^\W*(?:warning|note|notice|info|hint|tip|if|in case)\b",
    r"\b(?:falling back|continuing|trying (?:the )?(?:next|backup))\b",
)
CODE = _any_of(r"(?:LICENCE manager|licensing|flexlm|flexnet) error:? *-?(\d+)")

# FlexNet's codes for a licence that is missing, malformed, expired, too old, or meant for another
# product, machine or user. Any other refusal, such as no free seat (4) or an unreachable server
# (15, 96), may pass.
PERMANENT_CODES = frozenset({1, 2, 5, 8, 9, 10, 18, 21, 38, 39, 103, 114})


def refusal_in(text: str, identifier: str = "") -> NoLicence | None:
    """Return the refusal that an error message or a log reports, if it reports one.

    One does not count if a licence was granted after it, or if it is a remark that the program
    went on from.
    """
    lines = f"{identifier}\n{text}".strip().splitlines()
    granted = [
        number
        for number, line in enumerate(lines)
        if GRANTED.search(line) and not REFUSAL.search(line)
    ]
    lines = lines[max(granted, default=-1) + 1 :]
    relevant = "\n".join([line for line in lines[:-1] if not REMARK.search(line)] + lines[-1:])
    if not REFUSAL.search(relevant):
        return None
    if codes := {int(code) for code in CODE.findall(relevant)}:
        return NoLicence(text, permanent=codes <= PERMANENT_CODES)
    is_permanent = bool(PERMANENT.search(relevant)) and not TEMPORARY.search(relevant)
    return NoLicence(text, permanent=is_permanent)
