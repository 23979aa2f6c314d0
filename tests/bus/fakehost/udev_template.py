"""A dbusmock template around a umockdev testbed, which only works in a process that has umockdev preloaded."""

import dbus.service
import gi
from dbusmock import MOCK_IFACE

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev  # noqa: E402

BUS_NAME = "org.sliced.Test.Udev"
MAIN_OBJ = "/"
MAIN_IFACE = BUS_NAME
SYSTEM_BUS = True


def load(mock, _parameters):
    mock.testbed = None


@dbus.service.method(MOCK_IFACE, out_signature="s")
def CreateTestbed(self):
    self.testbed = UMockdev.Testbed.new()
    return self.testbed.get_root_dir()


@dbus.service.method(MOCK_IFACE)
def RemoveTestbed(self):
    self.testbed = None


@dbus.service.method(MOCK_IFACE, in_signature="ss")
def SendEvent(self, syspath, action):
    self.testbed.uevent(syspath, action)
