"""What a plug-in in Python imports: see `fringebench.variants`."""
