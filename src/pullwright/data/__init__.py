"""Looking after the store as a whole: backing up, restoring, moving, a new encryption key, and pruning."""
