"""The service's HTTP side: webhooks and the API."""
