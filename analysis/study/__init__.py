"""The parts of the report. None of them knows a kernel by name."""
