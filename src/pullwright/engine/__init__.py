"""Makes workflows durable. Only this layer knows DBOS."""
