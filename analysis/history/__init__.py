"""Each point's time over the versions of its code."""
