"""A dbusmock template: power-profiles-daemon under its older name. dbusmock's own changes names between releases."""

import dbus.service
from dbusmock import MOCK_IFACE

BUS_NAME = MAIN_IFACE = "net.hadess.PowerProfiles"
MAIN_OBJ = "/net/hadess/PowerProfiles"
SYSTEM_BUS = True


def load(_mock, _parameters):
    pass


@dbus.service.method(MOCK_IFACE, in_signature="s")
def SetProfile(self, profile):
    self.AddProperty(MAIN_IFACE, "ActiveProfile", profile)
