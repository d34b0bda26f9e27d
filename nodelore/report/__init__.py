"""The HTML report."""

from nodelore.report.page import render

__all__ = ["render"]
