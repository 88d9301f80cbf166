"""What the player reports."""

from fastapi import APIRouter

router = APIRouter()
