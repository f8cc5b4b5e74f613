"""The estimators, which follow scikit-learn's protocol without depending on it."""
