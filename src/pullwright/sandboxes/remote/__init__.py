"""What every sandbox behind an API or a container engine shares. `providers/` has what differs."""
