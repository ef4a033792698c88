"""The `rubblescope` command."""
