"""Count models whose continuous parameters are set by the gradient of dev likelihood."""
