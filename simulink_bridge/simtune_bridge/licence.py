"""Tell a licence refusal from any other error, by its text."""

import re

from simtune_bridge.errors import NoLicence

REFUSAL = re.compile(
    r"MATLAB:license:|license checkout failed|license manager error|mathworks licensing error"
    r"|(?:unable|failed) to (?:check ?out|obtain)\b.{0,80}\blicense",
    re.IGNORECASE,
)
CODE = re.compile(r"(?:license manager|licensing) error:? *-?(\d+)", re.IGNORECASE)

# FlexNet's codes for a licence that is missing, malformed, expired, too old, or meant for another
# product, machine or user. Any other refusal, such as no free seat (4) or an unreachable server
# (15, 96), may pass.
PERMANENT = frozenset({1, 2, 5, 8, 9, 10, 18, 21, 38, 39, 103, 114})


def refusal_in(text: str, identifier: str = "") -> NoLicence | None:
    """The refusal that an error message or a start-up log reports, if it reports one."""
    if not REFUSAL.search(f"{identifier}\n{text}"):
        return None
    codes = {int(code) for code in CODE.findall(text)}
    return NoLicence(text, permanent=bool(codes) and codes <= PERMANENT)
