"""The tables, rules and routes that only the web reader needs."""

from r4_knowledge.reading.routes import router
from r4_knowledge.reading.tables import TABLES

__all__ = ["TABLES", "router"]
