"""The only way out of a sandbox: address rules, and a proxy that adds credentials on the host."""
