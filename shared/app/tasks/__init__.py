"""`tasks`: draw the samples of public task sets that the docs' figures were measured on."""
