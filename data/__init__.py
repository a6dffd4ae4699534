"""Sources, dated prices, splits and windows."""
