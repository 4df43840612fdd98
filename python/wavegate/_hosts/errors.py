"""What stops a host's work without being the kernel's fault."""


class MachineFault(RuntimeError):
    """The machine or its settings kept a kernel from being compiled."""
