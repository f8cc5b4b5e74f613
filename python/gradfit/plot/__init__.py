"""Pictures of a model and of how it learned. Each function takes `ax=` and returns the Matplotlib axes."""

from .data_views import fit, residuals
from .learning import cost_surface, history
from .results import coefficients, confusion, path

__all__ = ["coefficients", "confusion", "cost_surface", "fit", "history", "path", "residuals"]
