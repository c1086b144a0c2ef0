"""Recurrent networks. `batches`, `sampling`, `settings` and `similarity` do not need PyTorch."""
