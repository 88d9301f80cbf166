"""Raw page to clean article."""
