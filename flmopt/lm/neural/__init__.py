"""Recurrent networks. Only `network`, `scoring`, `optimizer` and `training` import PyTorch."""
