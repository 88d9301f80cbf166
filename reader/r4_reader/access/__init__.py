"""Learning who a visitor is from an OpenID provider or a proxy."""
