"""One file for each provider. Each is imported only when it is used."""
