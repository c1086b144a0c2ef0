"""ARPA files: reading them as models, and writing any word model as one."""
