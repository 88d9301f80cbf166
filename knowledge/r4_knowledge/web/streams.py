"""What the Google Reader API needs of the store."""

from fastapi import APIRouter

router = APIRouter()
