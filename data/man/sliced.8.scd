sliced(8) "sliced"

# NAME

sliced - keep a host's important work running under I/O and memory contention

# SYNOPSIS

*systemctl enable --now sliced*

*/usr/lib/sliced/sliced* [*--help* | *--version* | *--lift-ceilings* | *--after-stop* | *--expire*]

# DESCRIPTION

*sliced* gives slices, services and containers their I/O weights, memory protection and limits,
and gives each disk a cost model for IOCost, the kernel's proportional I/O
controller. It reads every value back from the kernel and reports what is in
force. *sliced.conf*(5) describes the policy, *slicectl*(1) the client and
*org.sliced.Sliced1*(5) the bus API.

It needs the io and memory controllers on cgroup v2. On any other host it starts,
applies what it can and reports itself as degraded; see CGROUP V1.

## Slices

Values go to systemd as runtime unit properties. sliced starts each slice that
has one.

A value that anything else has given systemd wins, whether from a unit file, a
drop-in or *systemctl set-property*. An empty assignment there counts too. sliced
withdraws its own value and reports the key as overridden, with the file.

systemd enables the io controller for a slice's units only if one of them asks
for it. In a slice with *IOWeight=* where none does, sliced starts the transient
unit *sliced-io@*_NAME_*.service*, which asks for it and holds no process.

## Services and containers

A service, a scope or a container gets its values in the same way, within a moment of each
start. sliced learns of a start from the cgroup tree. It reads a container's name from the
runtime's files and never calls the runtime, so one that hangs holds up nothing. A container
that is renamed keeps its old name until the next reload, the next change for any container,
or the next look for drift.

A value that a runtime has given systemd wins as any other does. So does an I/O weight or cap
that it has written straight to the container's cgroup. One such cap overrides all four
of sliced's, because the kernel keeps them in one line.

## Moving services

*sliced-generator* turns *Units=* into *Slice=* drop-ins, while sliced.service is
enabled and not released. A service moves at its next start; sliced restarts
none. A *Slice=* in the service's unit file or in a later drop-in wins. So does one
in a unit that another generator writes, such as a Quadlet, once the daemon has seen
that unit.

sliced asks systemd for a daemon-reload only when those drop-ins are out of date,
and for a release.

## Disks

sliced follows udev and turns IOCost on for every whole disk with a blk-mq queue.
It writes *io.cost.model*, *io.cost.qos* and, if told to, the scheduler.

Write-back throttling is the kernel's own defence against buffered writers. sliced
keeps it on beside a class profile and with *AutoTune=yes*, although Linux 6.2 and later
would turn it off together with IOCost. Beside a fixed model, sliced turns it off, because
it ignores weights. A *wbt_lat_usec* that differs from the kernel's default is left alone.

LVM, LUKS and md devices are controlled on the disks beneath them, dm-multipath on
the multipath device. Loop, optical, floppy, null, MTD and eMMC boot devices are
skipped unless a *[Disk]* section matches them by more than their class or "\*".
IOCost cannot attach to zram, or to a disk under native NVMe multipath.

## Holding a flood back

Weights work only while requests wait in IOCost instead of in the disk. That takes a
ceiling just under what the disk delivers, and a ceiling costs throughput. So with
*AutoTune=yes*, which is the default, sliced sets one only while somebody would be hurt
without it. It issues no I/O of its own.

At other times the disk has a model that holds nothing back. That is the profile of its
class, or a hundred times its calibrated model or its entry in the hardware database.

sliced sets a ceiling when all of this is true:

- The disk has been busy for 85% of two seconds, and its requests take more than twice as
  long as they do under a light load, plus half a millisecond. One second is enough if the
  disk delivers what its calibration, its entry or an earlier flood has led sliced to expect.
  A disk that delivers less than half of what it did before the queue gets 7 seconds to recover.
- One unit, the flood, takes at least 30% of the disk, or 8% if it has the idle class.
- Another unit, the victim, waits for the disk and gets less than its weight gives it.
  It may be a light user or a second heavy one. Write-back for which nobody waits, such as
  a log file's, does not count, and neither does a unit that has the idle class.

What the disk has completed meanwhile is its capacity for that mix of requests. sliced
lets the queue drain at half of that, and then holds the measured throughput at the
capacity less *Headroom=*. If the weights favour the one that takes most of the disk by 5 to 2 or
more, it leaves only half of the headroom. While the flood's requests are large, it also lowers the disk's
*max_sectors_kb* to 256, unless the disk moves that much in a millisecond.

A buffered writer can queue seconds of work on such a slow disk before any ceiling is
there. So once sliced knows the disk, it keeps the requests that small for as long as a
light user is at work. That ends within 3 seconds if one job saturates the disk alone.
An LVM, LUKS or md device that is set up meanwhile keeps the smaller size until it is
set up again.

If a queue forms again, sliced measures anew. Every 20 seconds it lifts the ceiling by a
fifth, in case the disk can now do more, and goes on in larger steps until a queue begins
to form. That delays the victim a little for about a fifth of a second. If a write cache has
hidden the queue, it waits longer before the next time, up to 5 minutes.

The ceiling ends 30 seconds after the victim has last used the disk, so a victim that
pauses or restarts stays protected. For a short command it ends after 10 seconds. It also
ends after 20 seconds in which nobody has come near it, and at once if the flood has gone and
the victim reaches it. When the daemon stops or dies, *ExecStopPost=* runs
*sliced --lift-ceilings*.

sliced stands back if the latency does not fall under the ceiling, as on a disk that only
serves many requests at once, or if the victim does worse for 6 seconds. It tries again
after 15 seconds, and doubles that wait up to 5 minutes. It sets no ceiling on a disk
whose scheduler is BFQ, or against the kernel's own I/O, such as a RAID check.

*slicectl status*, *disks* and *top* say which unit is being held for which, or why sliced
stands back. With *AutoTune=observe* it only reports the capacity.

A unit is a service, a scope or a container, with all that is inside it. If the flood
shares a slice with other units that the kernel does not tell apart, such as a template's
instances or a user's sessions, sliced starts *sliced-io@* there. It stops that again when no
disk has been saturated for 5 minutes.

I/O pressure wakes the daemon, which then looks twice a second for as long as the disk is
in use. A process that waits for asynchronous I/O causes no pressure, so the daemon also looks
after a unit has started, and every 40 seconds. The more cgroups a host has, the less often it
reads their counters: every 3 seconds for 500.

The capacity is kept by the disk's WWID, serial or bus path. The next start uses it,
unless the disk has got another model to start from.

## The idle class

*ionice -c3* and *IOSchedulingClass=idle* tell a disk's scheduler to serve a process last.
IOCost knows no such classes, so sliced gives the least weight to each unit whose I/O all has
the idle class. The weight is set for each disk, and shows in *slicectl explain*. A unit
with an *IOWeight=* of its own keeps that.

A unit whose processes all have the class yields within a second of its start. One that has
both kinds, as cron or a login has, yields some seconds after it has begun to use a disk, and for as
long as its normal processes move no more than 8K a second. To tell that, the daemon reads
_/proc/PID/io_, for which it has CAP_SYS_PTRACE.

A weight only divides the parent's share. So while such a unit competes with work in another
slice, its own slices get the least weight on that disk too, unless something else in them has
used the disk within 15 seconds. When something does, the slice has its weight back at the next
reading of the counters. hostcritical.slice always keeps its weight.

These weights end with the daemon.

## Incidents

An incident is a stretch of time in which one unit or container, the victim, waits for a
disk, for memory or for a CPU because of something else. sliced records it with the culprit and with
what it did about it. *slicectl incidents* lists the record, and *org.sliced.Sliced1*(5) has its fields.

The culprit is usually another unit. It can also be a RAID check or the victim's own limit. A kill by the
kernel's OOM killer or by systemd-oomd is an incident too. Where no unit stands out, sliced
names none. A job that only waits for its own requests is no victim, and neither is background work that
waits for others.

An incident begins once sliced has seen the harm for 3 seconds, and ends when it has seen none for 8. While
a flood is held back, the incident goes on. If a unit keeps running into its own limit or keeps being killed,
all that happens within 10 minutes counts as one.

The kernel's pressure figures wake the daemon, so an idle host costs nothing. They are averages over
the host's busy CPUs. On a large and busy host, a single unit that waits for memory or a CPU may therefore go
unnoticed. I/O incidents are recorded on the disks that sliced manages, with any value of *AutoTune=*.

The newest 1000 incidents are kept, in at most 4 MiB. A helper process writes them without
syncing, so a power cut can lose the last half minute. While the disk is full or stalled, they wait
in memory. Only root learns the names of processes, and their arguments are never read.

## Drift

A direct write to a kernel file that sliced manages is undone at once. After five
repairs in quick succession, the wait doubles from 2 seconds up to 5 minutes.
Some changes cause no event, such as a new I/O scheduler, a directory that has been
made, or more RAM. sliced looks for those every 160 seconds, or every 90 if all disks
have *AutoTune=observe* or *Manage=no*.

## A host in trouble

sliced goes on answering while systemd, a disk or a file system does not, because it
leaves all that can hang to helper processes. A change that needs the stalled part
waits for it, and takes effect afterwards even if its caller has given up.

A persistent change is in force only once it has been stored. The exception is a
change that lifts or raises a limit, since that limit may be what stalls the file
system. It takes effect at once. If it then cannot be stored, the limit returns.

## Stopping and undoing

To switch sliced off, run:

```
systemctl disable --now sliced
```

When the service is stopped while it is not enabled, it gives every unit and disk
the values that they had before. *systemctl enable --now sliced* brings the protection
back, also after a *slicectl release*.

A restart, an upgrade, a crash and a stop of the enabled service leave the protection
in force, except for the ceilings of *AutoTune=yes* and the weights of the idle class. A unit
that starts meanwhile gets its values once the daemon is back. *slicectl release* takes it all back.

Temporary settings end on time in either case. When the daemon ends,
*sliced --after-stop* starts a transient timer, which runs *sliced --expire*.

A setting that leaves the policy is taken back, also if it left while the daemon was
down.

## A broken config

If a reload finds a new error, sliced refuses it and keeps the current policy. sliced
also checks the files without the runtime settings, because those end at the next boot.

At start-up, sliced applies as much as it safely can, and reports itself as degraded
until the config is mended:

- A value that is unsafe, as *sliced.conf*(5) defines it, is skipped. The rest of its
  file applies.
- If the files do not parse, or contradict themselves, the last good copy stands in.
- Without a copy that can be read, the defaults stand in for files that contradict
  themselves. Files that do not parse apply without their bad lines. A
  *[Disk]* section with a bad line is left out whole, since it might otherwise match
  other disks. So is whatever follows an unreadable line, up to the next header.

# CGROUP V1

*slicectl migrate* takes a host from v1 to v2.

## Controllers on v1

sliced applies the four I/O caps, *MemoryMax*, *CPUWeight*, *CPUQuota* and, while a
disk uses BFQ, *IOWeight*. It writes the IOPS caps itself, as systemd has no v1 form
of them. Every other key is unsupported, and no disk gets IOCost.

On v1 buffered writes escape every cap. A cap also misses any unit that has a blkio
cgroup of its own, as all units of a slice do once one has an I/O setting. systemd
scales weights for BFQ so that all from 200 on count as 181, and ignores a slice's
*BlockIO* settings once it has an *IO* one, also from sliced.

## Hybrid with io and memory on v2

With *cgroup_no_v1=blkio,memory* on a hybrid host, both controllers are free on
_/sys/fs/cgroup/unified_, where systemd manages none. sliced enables them from the
root down to the units of its slices, and writes the slices' values itself. Weights,
protection and caps then hold as on a unified host. These do not work:

- I/O and memory settings from unit files, *systemctl set-property* and container
  runtimes. One on a slice still overrides sliced's, and leaves the key unset.
- Protection and limits for memory that a service touched before sliced started. It
  stays charged to the root, so order such a service *After=sliced.service*.
- The *ManagedOOM* keys.
- *slicectl calibrate* and *verify*. A drop-in from another host applies.

*sliced-recursiveprot.service* adds *memory_recursiveprot* to that mount. A release
disables the controllers again, and leaves that option until the next boot.

# UDEV PROPERTIES

*SLICED_CLASS*
	The class whose profile the disk gets when there is no better model.
	_65-sliced.rules_ sets *nvme* for NVMe on PCIe; *hdd* or *sata-ssd*, by the
	rotational flag, for ATA, SAS, USB and MMC; and *virtual* for the rest, which
	includes emulated, cloud, network and RAID volumes.

	A disk without the property, or with any other value, counts as *virtual*.
	The Debian package and *meson install* make udev run the rule on the disks
	that are already there. After any other kind of installation, reboot or run
	*udevadm control --reload* and *udevadm trigger --subsystem-match=block*.

*SLICED_MANAGE*
	*0* leaves the disk alone, whatever the config says.

*IOCOST_SOLUTIONS*, *IOCOST_MODEL_NAME*, *IOCOST_QOS_NAME*
	Cost models from systemd's hardware database, where NAME is each solution in
	upper case. Where udev has set none, sliced looks up
	_block::name:MODEL:fwrev:FIRMWARE:_ itself, with each spelling of the model:
	whole, with underscores, and cut to 16 characters as for SATA. After
	*systemd-hwdb update*, run *slicectl reload*.

	From version 254, udev runs an iocost program that writes one of these
	solutions. It acts first when a disk appears, and sliced restores its values on
	a release. While sliced manages the disk, _91-sliced-iocost.rules_ keeps it
	from writing again, by renaming the list to *SLICED_SOLUTIONS*.

For example, in _/etc/udev/rules.d/66-sliced-local.rules_:

```
SUBSYSTEM=="block", ENV{ID_MODEL}=="PERC*", ENV{SLICED_CLASS}="hdd"
```

# KERNEL COMMAND LINE

*sliced.enable=0*
	Turns off the daemon and the generator for this boot.

# SIGNALS

*SIGHUP* reloads. *SIGTERM* and *SIGINT* stop the daemon.

# ENVIRONMENT

*SLICED_DEBUG*
	If not empty, adds debug messages.

*SLICED_ROOT*
	A directory that is put before the paths of the host's files, for tests.

# FILES

*sliced.conf*(5) lists the files that an administrator writes. sliced writes these:

_/etc/sliced/persistent.conf_
	Persistent API changes. An edit applies at the next reload or persistent
	change. Comments are not kept. It may be a link to any place outside _/usr_, _/boot_
	and the home directories.

_/run/sliced/runtime.conf_
	Runtime API changes. Reloads do not read it. A section's *Expires=* is in
	microseconds of CLOCK_BOOTTIME.

_/var/lib/sliced/last-good-files.conf_, _last-good-persistent.conf_
	The copies that stand in for a broken config.

_/var/lib/sliced/learned/IDENTITY_
	A key file with *Format=1*, *Base* and *Capacity* in *[Learned]*: the model
	that *AutoTune=* started from, and the capacity that it has found. It may be deleted. To make a
	running daemon forget the capacity too, then turn *AutoTune=* off and on again.

_/var/lib/sliced/incidents_, _incidents.old_
	Each line has an incident's number, a blank, and its dictionary in the text format of
	GVariant. The last line with a number counts, and lines that do not parse are passed
	over. At 2 MiB the file takes the place of the older one. Both may be deleted while the
	daemon is stopped. What it could not store before it stopped waits in _/run/sliced/incidents_.

_/var/lib/sliced/self-placed_
	The assigned services whose generated unit files name a slice, one a line. It may
	be deleted.

_/run/sliced/assignments.conf_
	The *Units=* in force. The generator prefers it to the config, so a
	daemon-reload does not pick up a half-finished edit.

_/run/sliced/containers/UNIT_
	The name of a running container, for users who may not read the runtime's files.

_/run/sliced/record/slices/UNIT_
	What sliced has told systemd, in the groups *[Value]* and, during a change,
	*[Previous]*. A drop-in counts as sliced's only while it matches.

_/run/sliced/record/disks/DISK_
	In *[Before]*, the disk's settings before sliced first wrote to it.

_/run/sliced/record/ceilings/DISK_
	In *[Before]*, the settings that lift the ceiling of *AutoTune=yes*.

_/run/sliced/record/least-weights_
	A line for each weight of the idle class: a disk's number, a blank and a cgroup.

_/run/sliced/record/controllers_
	On a hybrid host, in *[Enabled]*, the controllers that sliced has enabled
	below each slice.

_/run/sliced/record/mount-points_
	A line for each path of the policy that was found on a mount: the path, a tab and
	the mount point.

_/run/sliced/released_
	Marks a release. It holds the time of the link that enables sliced.service, and is
	void once there is another.

_/run/sliced/lock_
	Held by the one process that may act on the records.

_/run/systemd/generator/UNIT.d/00-sliced.conf_
	The generator's drop-ins.

The daemon's _.conf_ files have the syntax of *sliced.conf*(5) and start
with "# sliced, format 1". Records are key files with *Format=1* in *[Record]*.
Each file but those of incidents is replaced in one step.

If a slice's record is damaged, the daemon takes the runtime drop-ins that agree with
the policy for its own. If a disk's is, a release turns IOCost off, and leaves the
queue settings as they are.

# MESSAGES

These journal entries carry a *MESSAGE_ID*, and in *SLICED_SUBJECT* the slice,
disk or file, if there is one. *journalctl -x* explains them. A finding is logged
once for as long as it lasts.

- *6f0e2b7c41d94a0b8c53a1e7d2f4b901*: The policy has changed.
- *b3a85d1e9c7f4e62a04d6c28f1e97a52*: The config is invalid.
- *1d74c9a0e5b34f8d9b26e8c3a7f05d13*: The host is degraded.
- *84c2f6d3a1e045b7bd19f7a05c3e6824*: IOCost is on for a disk.
- *3e7b90c5d2f14a68a5c1f04b8d6e2973*: A disk's capacity has been learned.
- *9b41d7e2c05a4f83a6e1c8d35f720b94*: A ceiling has been set or lifted.
- *e9517ab6c08d4c31a7f2d4b9630c1e75*: A setting is not in force.
- *2ab8e04f7d6c49e3851c0b5fa9d37c46*: A setting is overridden.
- *c6d31f8920ab4775be64a3d1e8f2b097*: Drift is being repaired.
- *57f9b2c4e3a1406d92e8d7160bc4fa38*: A release has begun.
- *4c1f7e92b6a34d58a0e3f5c7918d2b64*: An incident has begun.
- *d85a30c6f1e7492bb74c6e09a3f2158d*: An incident has ended, or a process has been killed.
- *a04e6d5b8f2c4b19837a95e2c1d0f6b9*: Any other warning or note.

The entries of an incident have its number in *SLICED_INCIDENT*, and its times in *SLICED_START_USEC* and
*SLICED_END_USEC*. Where they apply, they also have *SLICED_RESOURCE*, *SLICED_DISK*, *SLICED_CAUSE*,
*SLICED_VICTIM*, *SLICED_CULPRIT*, *SLICED_PROCESS* and *SLICED_ACTION*.

# SEE ALSO

*slicectl*(1), *sliced.conf*(5), *org.sliced.Sliced1*(5),
*systemd.resource-control*(5), *systemd.generator*(7)
