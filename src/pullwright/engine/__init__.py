"""Takes requests in, executes runs durably and sends the replies. Only this layer knows DBOS."""
