"""The knowledge HTTP API and its two stores."""
