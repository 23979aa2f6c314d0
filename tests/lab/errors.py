"""What the lab raises."""


class LabError(Exception):
    """The lab could not do what was asked; the message says why."""


class CommandError(LabError):
    """A command in the guest ended with a status other than 0."""


class EmulatorFault(LabError):
    """QEMU has crashed or frozen the guest, which says nothing about what ran in it."""


class LabTimeout(LabError):
    """A command did not end, or a condition did not come true, in time."""
