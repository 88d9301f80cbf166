"""Its routes."""

from fastapi import APIRouter

router = APIRouter()
