"""Subscription lists.

Exporters leave quotes, ampersands and whole tags unescaped inside attributes. XML parsers refuse such files and
HTML parsers lose feeds from them, so the outlines are scanned directly.
"""

import re
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.records import Subscription
from r4_common.text import counted, shortened
from r4_common.urls import hide_logins, without_login
from r4_sync.addresses import resolved, typed_url
from r4_sync.xml_text import decoded, unescaped, xml_safe

MAX_OPML_BYTES = 10 * 2**20
MAX_OPML_FEEDS = 20_000
MAX_FOLDER_DEPTH = 32
_MAX_NAME_LENGTH = 200
_UNUSABLE_NAMED = 20
_FEED_KINDS = ("rss", "atom")
# Such as `newsletter:12345`. Only a person would write a host and a port so.
_OTHER_SCHEME = re.compile(r"(?!localhost:)[a-z][\w-]*:\d+", re.IGNORECASE)
_COMMENT = re.compile(r"(?<=>)\s*<!--.*?(?:-->|\Z)", re.DOTALL)
_OUTLINE = re.compile(r"<(/?)outline\b(.*?)(?=</?outline\b|\Z)", re.DOTALL | re.IGNORECASE)
# A value ends only at a quote that another attribute or the tag's end follows.
_ATTRIBUTE = re.compile(
    r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:(["'])(.*?)(?:\2(?=\s*+(?:[\w:.-]++\s*+=\s*+["']|/?>))|\Z)|([^\s>]*[^\s>/]))""",
    re.DOTALL,
)


def parse_opml(content: bytes, warn: Callable[[str], object] = log.warning) -> list[Subscription]:
    """Each feed once, in the file's order. Nested folders are joined with a slash. `warn` is told what was lost."""
    if len(content) > MAX_OPML_BYTES:
        raise R4Error(f"The file is larger than {MAX_OPML_BYTES >> 20} MB. Split it, and import each part.")
    document = _COMMENT.sub("", decoded(content))
    if not re.search(r"<(opml|outline)\b", document, re.IGNORECASE):
        raise R4Error("This is not an OPML file. Export your subscriptions as OPML, and unpack it if it is an archive.")
    found: dict[str, Subscription] = {}
    unusable = []
    for address, attributes, folder in _feed_outlines(document):
        if _OTHER_SCHEME.fullmatch(address) or not (url := typed_url(address)):
            unusable.append(address or attributes.get("url") or _name(attributes))
        elif url not in found:
            found[url] = Subscription(url, _name(attributes), folder, resolved(attributes.get("htmlurl", ""), ""))
        if len(found) + len(unusable) > MAX_OPML_FEEDS:
            raise R4Error(f"The file lists more than {MAX_OPML_FEEDS:,} feeds. Split it, and import each part.")
    if unusable:
        named = [repr(shortened(hide_logins(address), 80)) for address in unusable[:_UNUSABLE_NAMED]]
        others = f" and {len(unusable) - len(named):,} more" if len(unusable) > len(named) else ""
        warn(f"Left out {counted(len(unusable), 'outline')} without a feed's address: {', '.join(named)}{others}.")
    if "\N{REPLACEMENT CHARACTER}" in document:
        warn("Some characters are not in the file's encoding. To mend them, save it as UTF-8 and import it again.")
    if not re.search(r"</opml", document, re.IGNORECASE):
        warn("The file ends before </opml>, so feeds may be missing. Export it again to be sure.")
    return list(found.values())


def write_opml(subscriptions: list[Subscription]) -> bytes:
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "R4 subscriptions"
    folders: dict[tuple[str, ...], ElementTree.Element] = {(): ElementTree.SubElement(root, "body")}
    for feed in subscriptions:
        path: tuple[str, ...] = ()
        for name in filter(None, xml_safe(feed.folder).split("/", MAX_FOLDER_DEPTH - 1)):
            parent, path = folders[path], (*path, name)
            if path not in folders:
                folders[path] = ElementTree.SubElement(parent, "outline", text=name, title=name)
        attributes = {"text": feed.title or feed.url, "title": feed.title, "xmlUrl": feed.url, "htmlUrl": feed.site_url}
        given = {name: xml_safe(value) for name, value in attributes.items() if value}
        ElementTree.SubElement(folders[path], "outline", given, type="rss")
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _feed_outlines(document: str) -> Iterator[tuple[str, dict[str, str], str]]:
    """Yields each feed's address, attributes and folder. The address of a link, or one that is missing, is empty."""
    open_paths: list[tuple[str, ...]] = [()]
    for outline in _OUTLINE.finditer(document):
        if outline[1]:
            if len(open_paths) > 1:
                open_paths.pop()
            continue
        attributes: dict[str, str] = {}
        end = 0
        for attribute in _ATTRIBUTE.finditer(outline[2]):
            if attribute[2] and attribute.end(3) == len(outline[2]):
                break  # the file is cut short inside this value
            attributes.setdefault(attribute[1].lower(), unescaped(attribute[3] or attribute[4] or "").strip())
            end = attribute.end()
        kind, is_leaf = attributes.get("type", "").lower(), outline[2][end:].lstrip().startswith("/")
        other_address = attributes.get("url") or attributes.get("htmlurl", "")
        address = attributes.get("xmlurl") or (other_address if kind in _FEED_KINDS else "")
        path = open_paths[-1]
        if address or (is_leaf and kind in (*_FEED_KINDS, "link", "include")):
            yield address, attributes, "/".join(path) or attributes.get("category", "").split(",")[0].strip("/ ")
        elif name := _name(attributes):
            path = (*path, name)
        if not is_leaf:
            if len(path) > MAX_FOLDER_DEPTH or len(open_paths) > MAX_OPML_FEEDS:
                raise R4Error(f"The file nests folders more than {MAX_FOLDER_DEPTH} deep. Flatten them.")
            open_paths.append(path)


def _name(attributes: dict[str, str]) -> str:
    name = attributes.get("text") or attributes.get("title") or ""
    is_address = without_login(name) == without_login(attributes.get("xmlurl", ""))
    return "" if is_address else shortened(" ".join(name.split()), _MAX_NAME_LENGTH)
