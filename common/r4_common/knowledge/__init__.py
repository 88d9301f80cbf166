"""The one client through which stages, commands and pages reach knowledge."""

import httpx

from r4_common.errors import R4Error
from r4_common.knowledge.connection import Connection, KnowledgeError, RefusedError, UnavailableError
from r4_common.knowledge.native import NativeKnowledge
from r4_common.knowledge.protocol import Knowledge
from r4_common.knowledge.upstream import UpstreamKnowledge
from r4_common.settings import Settings
from r4_common.urls import is_web_url

__all__ = ["Knowledge", "KnowledgeError", "NativeKnowledge", "RefusedError", "UnavailableError", "connect"]


def connect(settings: Settings, reader: str | None = None, transport: httpx.BaseTransport | None = None) -> Knowledge:
    """Asks once what the server offers. `transport` leads to an application in this process."""
    origin = "http://localhost" if transport else settings.knowledge_url or ""
    if not is_web_url(origin):
        raise R4Error("Set KNOWLEDGE_BASE_API_URL to the server's origin, such as http://127.0.0.1:3010.")
    if settings.token and not (settings.token.isascii() and settings.token.isprintable()):
        raise R4Error("R4_TOKEN goes into a header, so it takes printable ASCII only. Try `openssl rand -hex 32`.")
    http = httpx.Client(
        base_url=origin,
        transport=transport,
        # Loading the certificates would take a tenth of a run whose gate is shut.
        verify=not origin.startswith("http://"),
        headers={"Authorization": f"Bearer {settings.token}"} if settings.token else None,
        timeout=settings.knowledge_timeout,
    )
    connection = Connection(http, reader or settings.named_reader or None)
    try:
        hello = connection.get("/v1/hello")
    except RefusedError as refusal:
        if refusal.status in (401, 403):
            raise
        hello = None
    if not transport:
        settings = settings.beside_server(hello.get("encoder") if isinstance(hello, dict) else None)
    if isinstance(hello, dict) and "reader" in hello:
        return NativeKnowledge(connection.as_user(hello["reader"]), settings, hello["reader"])
    return UpstreamKnowledge(connection, settings, reader or settings.default_reader)
