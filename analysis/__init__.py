"""Turns result folders into plots and a report. It measures nothing."""
