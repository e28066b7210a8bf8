"""A tool that fetches a page, or a document on the web, as text."""

from __future__ import annotations

import asyncio
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from pydantic import PositiveFloat, PositiveInt

from runner import Context, Json, ToolResult, ToolSpec
from runner.plugins.documents.reading import Document, Unreadable, read_document
from runner.plugins.tools.file_read import START, excerpt, start_of
from runner.plugins.tools.files import parameters, text_argument
from runner.plugins.tools.web import Page, WebError, download


@dataclass(frozen=True)
class WebFetch:
    allow: Sequence[str] = ()  # private hosts that it may reach: NAME, NAME:PORT or a network such as 10.0.0.0/8
    timeout: PositiveFloat = 20
    max_chars: PositiveInt = 30_000

    writes = False
    spec = ToolSpec(
        "web_fetch",
        "Fetch a web page as text with its links, or a PDF, office file or image. It runs no JavaScript.",
        parameters({"url": {"type": "string", "description": "Starts with http:// or https://."}}, {"start": START}),
    )

    def __post_init__(self) -> None:
        for entry in self.allow:
            try:
                if "/" in entry:
                    ipaddress.ip_network(entry, strict=False)
            except ValueError:
                raise ValueError(f"allow takes NAME, NAME:PORT or a network such as 10.0.0.0/8, not {entry}.") from None

    async def run(self, arguments: Json, ctx: Context) -> ToolResult:
        start = start_of(arguments)
        try:
            page = await download(text_argument(arguments, "url"), self.timeout, self.allow)
            if page.status >= 300:
                return ToolResult(f"{page.url} answered with HTTP {page.status}.", error=True)
            document = await asyncio.to_thread(_read, page, start + self.max_chars)
        except (WebError, Unreadable) as error:
            return ToolResult(str(error), error=True)
        return excerpt(document, start, self.max_chars, ctx)


def _read(page: Page, most_chars: int) -> Document:
    if page.kind in ("text/html", "application/xhtml+xml"):
        return Document(_markdown(page))
    if page.kind.startswith("text/") and page.charset:
        return Document(page.data.decode(page.charset, "replace"))
    return read_document(urlsplit(page.url).path.rpartition("/")[2] or "The page", page.data, most_chars)


def _markdown(page: Page) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(page.data, "html.parser", from_encoding=page.charset)
    for tag in soup.select("script, style, template, svg, img[src^='data:']"):
        tag.decompose()
    for name in ("href", "src"):
        for tag in soup.select(f"a[{name}], img[{name}]"):
            try:
                tag[name] = urljoin(page.url, str(tag[name]))
            except ValueError:
                del tag[name]
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    return str(converter.convert_soup(soup)).strip()
