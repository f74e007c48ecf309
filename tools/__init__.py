"""Scripts round the program. `fringebench study` imports study.py."""
