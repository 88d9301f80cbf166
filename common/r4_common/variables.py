"""The variables that only some runs need. Each is checked when it is read, so a bad one stops only its users."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Generic, TypeVar

from r4_common.errors import R4Error

T = TypeVar("T")
Networks = tuple[IPv4Network | IPv6Network, ...]

DEFAULT_USER_AGENT = "Mozilla/5.0 (compatible; R4; feed reader)"


def parse_whole_number(environment: Mapping[str, str], variable: str, default: int) -> int:
    value = environment.get(variable, str(default))
    if not value.isdecimal():
        raise R4Error(f"{variable} is {value!r}. Set it to a whole number, such as {default}.")
    return int(value)


def _parse_flag(environment: Mapping[str, str], variable: str, default: bool) -> bool:
    value = environment.get(variable, str(default)).lower()
    if value not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise R4Error(f"{variable} is {value!r}. Set it to true or false.")
    return value in ("true", "1", "yes", "on")


def _parse_header(environment: Mapping[str, str], variable: str, default: str) -> str:
    value = environment.get(variable, default)
    if not (value.isascii() and value.isprintable()):
        raise R4Error(f"{variable} is {value!r}. Set it to one line of ASCII text, such as {default!r}.")
    return value


def _parse_networks(environment: Mapping[str, str], variable: str, default: Networks) -> Networks:
    listed = environment.get(variable, "").replace(",", " ").split()
    try:
        return tuple(ip_network(network, strict=False) for network in listed) or default
    except ValueError as error:
        raise R4Error(f"{variable}: {error}. List addresses or networks such as 10.0.0.0/8, with commas.") from error


@dataclass(frozen=True)
class Variable(Generic[T]):
    name: str
    default: T
    parse: Callable[[Mapping[str, str], str, T], T]

    def __get__(self, settings: "Variables", _: object = None) -> T:
        return self.parse(settings.environment, self.name, self.default)


def _text(name: str) -> Variable[str]:
    return Variable(name, "", lambda environment, variable, default: environment.get(variable, default))


def _flag(name: str, default: bool = False) -> Variable[bool]:
    return Variable(name, default, _parse_flag)


def _number(name: str, default: int = 0) -> Variable[int]:
    return Variable(name, default, parse_whole_number)


class Variables:
    """The base of `Settings`. docs/configuration.md says what each means."""

    environment: Mapping[str, str]

    named_reader = _text("BFL_USER")
    log_format = _text("R4_LOG_FORMAT")
    knowledge_timeout = _number("R4_KNOWLEDGE_TIMEOUT", 60)

    open_access = _flag("R4_OPEN_ACCESS")
    run_at_start = _flag("R4_RUN_AT_START", True)
    first_feeds = _text("R4_FEEDS")
    pictures = _flag("R4_PICTURES", True)
    public_url = _text("R4_PUBLIC_URL")
    import_secret = _text("R4_IMPORT_SECRET")
    secret_key = _text("R4_SECRET_KEY")

    oidc_issuer = _text("R4_OIDC_ISSUER")
    oidc_client_id = _text("R4_OIDC_CLIENT_ID")
    oidc_client_secret = _text("R4_OIDC_CLIENT_SECRET")
    proxy_header = _text("R4_PROXY_HEADER")
    trusted_proxies = Variable[Networks]("R4_TRUSTED_PROXIES", (), _parse_networks)
    forwarding_proxies = _text("FORWARDED_ALLOW_IPS")
    proxy_secret = _text("R4_PROXY_SECRET")
    sign_up = _flag("R4_SIGN_UP")
    feed_quota = _number("R4_QUOTA_FEEDS", 20_000)
    import_quota = _number("R4_QUOTA_IMPORTS", 1_000_000)

    allowed_networks = _text("R4_ALLOWED_NETWORKS")
    user_agent = Variable("R4_USER_AGENT", DEFAULT_USER_AGENT, _parse_header)
    first_look = _flag("R4_SYNC_FIRST_LOOK")
    crawler_workers = _number("CRAWLER_WORKER_POOL", 16)
    crawl_seconds = _number("R4_CRAWL_SECONDS", 300)
    extractor_workers = _number("R4_EXTRACTOR_WORKERS")
    extractor_page_seconds = _number("R4_EXTRACTOR_PAGE_SECONDS")

    plain_encoder = _flag("R4_PLAIN_ENCODER")
    may_download_encoder = _flag("MODEL_INTERNET", True)
    encoder_cache = _text("R4_ENCODER_CACHE")

    upload_score = _flag("R4_UPLOAD_SCORE", True)
    embedding_dimension = _number("TERMINUS_RECOMMEND_EMBEDDING_DIMENSION")
    training_clicks = _number("TRAIN_POSITIVE_SAMPLE_LIMIT")

    collab_memory_mb = _number("R4_COLLAB_MEMORY_MB", 1500)
    collab_retention_days = _number("R4_COLLAB_RETENTION_DAYS")
    collab_rebuild_seconds = _number("R4_COLLAB_REBUILD_SECONDS", 3600)
    collab_front_key = _text("R4_COLLAB_FRONT_KEY")
    collab_front_fields = _text("R4_COLLAB_FRONT_FIELDS")
    gorse_actions = _text("R4_GORSE_ACTIONS")
    gorse_replacement = _flag("R4_GORSE_REPLACEMENT")
    redis_url = _text("R4_COLLAB_REDIS_URL")
    redis_prefix = _text("R4_COLLAB_REDIS_PREFIX")
    spark_master = _text("R4_SPARK_MASTER")
    spark_work_dir = _text("R4_SPARK_WORK_DIR")

    @property
    def issuer(self) -> str:
        """Who says who a visitor is: the OpenID provider's address, `proxy`, or nobody."""
        typed = self.oidc_issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
        return "proxy" if self.proxy_header else typed

    def whole_number(self, variable: str, default: int) -> int:
        return parse_whole_number(self.environment, variable, default)

    def flag(self, variable: str, default: bool = False) -> bool:
        return _parse_flag(self.environment, variable, default)


VARIABLES = {attribute: value for attribute, value in vars(Variables).items() if isinstance(value, Variable)}
