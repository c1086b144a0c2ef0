"""Speech recognition: error rates and the rescoring of n-best lists."""
