"""OpenID Connect's code flow, with PKCE. The browser keeps what its return needs, so any server can finish the flow."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError

from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.text import shortened
from r4_common.urls import host_of
from r4_common.web_records import Identity

CALLBACK = "/sign-in/callback"
_SECONDS_TO_WAIT = 10
_NAME_CLAIMS = ("preferred_username", "email", "name")


class ProviderError(R4Error):
    pass


@dataclass(frozen=True)
class Attempt:
    state: str
    nonce: str
    code_verifier: str


class _Client(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


def start(settings: Settings) -> tuple[str, Attempt]:
    """Returns the address of the provider's page."""
    with _provider(settings) as client:
        made = client.create_authorization_url(_callback(settings))
    return made["url"], Attempt(made["state"], made["nonce"], made["code_verifier"])


def finish(settings: Settings, attempt: Attempt, answer: Mapping[str, str]) -> Identity:
    """`answer` is the query with which the provider sent the browser back."""
    if "code" not in answer:
        reason = answer.get("error_description") or answer.get("error") or "it gave no reason"
        raise ProviderError(f"{host_of(settings.issuer)} did not sign you in: {shortened(reason, 200)}")
    with _provider(settings) as client:
        token = client.fetch_access_token(_callback(settings), code=answer["code"], code_verifier=attempt.code_verifier)
        claims = client.parse_id_token(token, attempt.nonce)
        if not claims or not claims["sub"]:
            raise ValueError("the answer has no ID token with a subject")
        subject = str(claims["sub"])
        # Some providers tell names only when asked.
        if not _name_in(claims) and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token | {"userinfo": claims})
    return Identity(settings.issuer, subject, shortened(_name_in(claims) or subject, 200))


def _name_in(claims: Mapping[str, object]) -> str:
    return next((str(claims[name]) for name in _NAME_CLAIMS if claims.get(name)), "")


def _callback(settings: Settings) -> str:
    return settings.public_url.rstrip("/") + CALLBACK


@contextmanager
def _provider(settings: Settings) -> Iterator[_Client]:
    """A new client each time, which reads the provider's present endpoints and keys."""
    try:
        yield _Client(
            FrameworkIntegration("provider"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret or None,
            server_metadata_url=f"{settings.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid profile email",
                "code_challenge_method": "S256",
                "timeout": _SECONDS_TO_WAIT,
            },
        )
    except (AuthlibBaseError, JoseError, httpx2.HTTPError, ValueError, RuntimeError) as error:
        log.warning("Signing in at %s failed. %s: %s", settings.issuer, type(error).__name__, error)
        fault = "could not be reached" if isinstance(error, httpx2.TransportError) else "gave an answer that R4 refused"
        raise ProviderError(
            f"{host_of(settings.issuer)} {fault}. Try again; if it goes on, the server’s log says why."
        ) from error
