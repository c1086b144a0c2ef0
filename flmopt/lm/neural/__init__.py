"""Recurrent networks. Only `network` and `training` import PyTorch."""
