"""GitHub, Slack and Linear: each verifies and parses its deliveries, fetches context, and posts replies."""
