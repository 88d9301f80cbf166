"""The text encoder, and the stage that keeps profiles and text vectors current."""
