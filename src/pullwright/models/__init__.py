"""Chat models by `provider:model`, their failures and their prices."""
