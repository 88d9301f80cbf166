"""What the error in a feed's record means for whoever follows it."""

ASKED_TO_WAIT = "; the server asked us to wait"

_MOVED = "Look on the site for its new address, or remove the feed."
_PASSING = "This often passes. If it lasts, see whether the site opens in your browser."
_BY_CAUSE = {
    ("HTTP 401",): "It needs a login. Add it again as https://name:password@example.org/feed.",
    ("HTTP 404", "HTTP 410", "web page, not a feed", "too many redirects"): _MOVED,
    ("HTTP 429",): "The site wants fewer requests, so R4 waits before it asks again.",
    ("HTTP 5", "HTTP 408", "unreachable", "too slow"): _PASSING,
    ("damaged", "too large", "too complex"): "Only the site can mend that. It may offer another feed.",
}


def site_asks_for_a_wait(error: str) -> bool:
    return error.endswith(ASKED_TO_WAIT) or error.startswith("HTTP 429")


def with_advice(error: str) -> str:
    """As sentences. Some errors bring their own advice."""
    advice = next((advice for causes, advice in _BY_CAUSE.items() if error.startswith(causes)), "")
    return f"{error[:1].upper()}{error[1:].rstrip('.')}. {'' if '. ' in error else advice}".strip()
