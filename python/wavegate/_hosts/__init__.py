"""What the guard and the simulated GPU share: ways to attach to a host, and the hosts' versions."""
