"""Incidents as the daemon stores them."""

from fakehost.client import SECOND

LOG = "/var/lib/sliced/incidents"


def line(number, start, victim="db.service", culprit="backup.service", seconds=600, **texts):
    times = {
        "id": number,
        "start": start * SECOND,
        "end": (start + seconds) * SECOND,
        "duration-usec": seconds * SECOND,
    }
    names = {"resource": "io", "disk": "sda", "cause": "disk-time", "victim": victim, "culprit": culprit}
    names |= {"victim-cgroup": f"/system.slice/{victim}", "process": "tar", "action": "held"} | texts
    fields = [f"'{key}': <uint64 {value}>" for key, value in times.items()]
    fields += [f"'{key}': <'{value}'>" for key, value in names.items()]
    fields += ["'stall-percent': <90.0>, 'stall-after-percent': <10.0>, 'share-percent': <98.0>, 'rate': <4e7>"]
    fields += ["'victim-trace': <[uint16 100, 10]>, 'culprit-trace': <[uint16 98, 80]>"]
    return f"{number} {{{', '.join(fields)}}}\n"
