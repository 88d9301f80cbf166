"""The full-text index: for each term, where it stands. It lies in ordinary tables, so both stores answer alike."""
