"""The tables, rules and routes that only the web reader needs."""

from fastapi import APIRouter

from r4_knowledge.store.base import Table

router = APIRouter()
TABLES: tuple[Table, ...] = ()
