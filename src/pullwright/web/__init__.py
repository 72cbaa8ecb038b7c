"""The service's HTTP side: webhooks, the API, signing in and the dashboard."""
