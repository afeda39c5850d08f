"""Parsing XML whose entities are never expanded or fetched."""

from lxml import etree

from ...core.errors import UserError


def parse_xml(text: str) -> etree._Element:
    try:
        return etree.fromstring(text.strip().encode(), etree.XMLParser(encoding="utf-8", resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise UserError(f"is not well-formed XML ({error.msg})") from None
