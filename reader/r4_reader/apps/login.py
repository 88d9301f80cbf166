"""An app logs in with a reader's name and token, and gets a session that ends with that token."""

import hmac

from fastapi import HTTPException

from r4_common import clock
from r4_reader.client import ReaderClient
from r4_reader.visit import Visit

_MAX_TOKEN_LENGTH = 1000
# Some apps never log in again.
_SESSION_SECONDS = 3650 * clock.DAY
# So that a browser's session is no app's, and an app's is no browser's.
_PREFIX = "app-"
_WITHOUT_TOKEN = f"{_PREFIX}local"


def log_in(visit: Visit, name: str, token: str) -> str:
    """Returns what the app sends as `auth` from now on."""
    services, name = visit.services, name.casefold()
    if not services.sign_in_required and name == services.settings.default_reader.casefold():
        return _WITHOUT_TOKEN
    token, address = token[:_MAX_TOKEN_LENGTH], visit.request.client.host if visit.request.client else ""
    visit.reader = ReaderClient(services.knowledge).token_holder(token, address)
    if visit.reader and visit.reader.casefold() == name:
        # The same each time: newsboat logs in at every start, and would leave a session behind for each.
        secret = _PREFIX + hmac.new(token.encode(), b"apps", "sha256").hexdigest()
        visit.client.begin_session(secret, _SESSION_SECONDS, token)
        return secret
    advice = "Give a reader's name, and their token as the password."
    if not services.sign_in_required:
        advice += f" The name {services.settings.default_reader} takes any password here."
    raise HTTPException(401, f"Error=BadAuthentication\n{advice}")


def identify(visit: Visit) -> None:
    """By the header alone. No other site can make a browser send that, so the token `T` need not be checked."""
    scheme, _, secret = visit.request.headers.get("authorization", "").partition("=")
    if scheme.lower().split() == ["googlelogin", "auth"]:
        if secret == _WITHOUT_TOKEN and not visit.services.sign_in_required:
            visit.reader = visit.services.settings.default_reader
        elif secret.startswith(_PREFIX):
            visit.reader = ReaderClient(visit.services.knowledge).session_holder(secret[:_MAX_TOKEN_LENGTH])
    if not visit.reader:
        advice = "Unauthorized. Log in at /accounts/ClientLogin, and send `Authorization: GoogleLogin auth=...`."
        raise HTTPException(401, advice, {"Google-Bad-Token": "true", "X-Reader-Google-Bad-Token": "true"})
