"""Where a reader stopped listening or watching."""

from fastapi import APIRouter

router = APIRouter()
