"""Where work runs: on which device, and on threads, processes or a cluster."""
