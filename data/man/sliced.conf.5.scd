sliced.conf(5) "sliced"

# NAME

sliced.conf - the policy for slices, services, containers and disks

# SYNOPSIS

_/etc/sliced/sliced.conf_++
_/etc/sliced/sliced.conf.d/\*.conf_++
_/run/sliced/sliced.conf.d/\*.conf_++
_/usr/lib/sliced/sliced.conf.d/\*.conf_

# DESCRIPTION

These files hold *[Slice]*, *[Unit]*, *[Container]* and *[Disk]* sections for
*sliced*(8). None has to exist. Test an edit with *slicectl check*, and apply it with *systemctl reload
sliced*.

```
[Slice workload]
IOWeight=800
Units=postgresql@.service nginx.service

[Slice backup]
IOWriteBandwidthMax=/srv/data 50M
Units=restic.service

[Unit mariadb.service]
Protect=yes

[Container ci-runner-*]
MemoryMax=2G

[Disk fast-ssd]
MatchModel=Acme SSD 900*
CostModel=rbps=480M rseqiops=8900 rrandiops=8500 \\
          wbps=420M wseqiops=28000 wrandiops=21000
```

# PRECEDENCE

_sliced.conf_ is read first, then the drop-ins of all three directories in the
order of their names. Of files with one name only the first in the list above
counts, so an empty file or a link to _/dev/null_ masks. Hidden files and other
endings are ignored.

The layers, lowest first:

. *default*: see DEFAULTS.
. *file*: these files.
. *persistent*: API calls that last, such as *slicectl set*.
. *runtime*: API calls for this boot, or for a time.

Values that others have given systemd rank above all four; see *sliced*(8).

A later value replaces an earlier one. Keys with a _path_ add up by path, and
*Units=* by service. An empty value voids all earlier ones, the default too, and leaves
the key unmanaged.

# SYNTAX

Files are UTF-8, or UTF-16 with a byte-order mark, with any line ends, and at
most 4 MiB. Case does not matter in section types, keys and suffixes. Blanks
around "=" are ignored.

"#" or ";" starts a comment at the start of a line, or after a blank outside
quotes. A backslash at the end continues a line. Single, double or typographic
quotes keep blanks in a word. Within double quotes, \\" and \\\\ are the only
escapes.

An unknown key, an ambiguous value or a number out of range is an error, reported
with file and line.

Numbers
	A fraction follows a point or a comma. Thousands may be grouped: 1,000,000 or
	1 000, but not with blanks after a path. "1,500" is ambiguous.

_memory_
	Bytes, with K, M, G, T, P or E in 1024s. A trailing B changes nothing. Or a
	share of RAM, with an optional ceiling: *10% max=768M*. Rounded down to
	pages.

_bandwidth_
	Bytes a second, with the same suffixes in 1000s. Ki, Mi and so on count in
	1024s. It may end in B, /s or both: *50M*, *50MiB/s*. "50Mb/s" is ambiguous,
	since it may mean bits.

_iops_
	A count in 1000s that may end in IOPS or /s: *500*, *10K*.

_time_
	Terms in us, ms, s, min (or m), h, d and w: *25ms*, *1h 30min*. A bare number
	counts in seconds. A capital M is refused, as systemd reads it as months.

_boolean_
	yes, y, true, on or 1; no, n, false, off or 0.

The *Memory* keys, the I/O limits and *CPUQuota=* also take *infinity*, *max* or
*unlimited*.

# [SLICE NAME]

_NAME_ may leave out ".slice". A dash nests: workload-db lies in workload.slice.
*init.scope* counts as a slice. The root slice, "-", has no cgroup files for these
keys and takes only the *ManagedOOM* ones. Sections of one name merge. A policy
may name 4096 slices, units and containers.

Except for *Protect=*, *Units=* and *Force=*, the keys mean what they do in
*systemd.resource-control*(5).

## I/O

*IOWeight=*_1..10000_
	The share among siblings, on disks with IOCost or BFQ.

*IODeviceWeight=*_path_ _1..10000_
	The same for single disks, which need IOCost.

*IOReadBandwidthMax=*, *IOWriteBandwidthMax=*_path_ _bandwidth_
	At least 2, and see UNSAFE VALUES.

*IOReadIOPSMax=*, *IOWriteIOPSMax=*_path_ _iops_
	From 2 to 4294967294.

*IODeviceLatencyTargetSec=*_path_ _time_
	From 1us to 1min. Needs CONFIG_BLK_CGROUP_IOLATENCY.

A _path_ is any absolute path, device node or link, one a line. It resolves through
partitions, LVM, LUKS, md, btrfs and overlays to whole disks, again after each
hotplug or mount. The value holds on each of those disks separately, for all of
the slice's I/O to it. A path on a mount point is pending while nothing is
mounted there, if _/etc/fstab_ or a mount unit in _/etc/systemd/system_ names that
point, or if sliced has seen it mounted. Paths on ZFS, NFS, FUSE and tmpfs cannot be
enforced.

Where two paths lie on one disk, the higher layer wins. Within a layer, different
values are a conflict; if one arises later, the lower value applies.

A write cap covers buffered writes on ext2, ext3, ext4 (except with data=journal),
XFS, btrfs and F2FS. On ext4 with data=ordered, other slices' fsync() can wait for
the capped writes; prefer *IOWeight=* there.

## Memory

*MemoryMin=*, *MemoryLow=*_memory_
	Protection from reclaim. Ancestors need it too: sliced reports the smallest
	value on the way to the root, *MemoryMax=* included, as the effective one.

*MemoryHigh=*, *MemoryMax=*_memory_
	At least 64K.

*MemorySwapMax=*_memory_
	A percentage is of RAM, not of swap.

Protection above a slice's *MemoryHigh=* or *MemoryMax=* is an error, unless it is
a default. So is a finite *MemoryHigh=* above *MemoryMax=*. The protection of
siblings is summed, and compared with their parent's values or, at the top, with
RAM less huge pages. *MemoryMin=* beyond RAM or the parent's *MemoryMax=* is an
error; any other excess is a warning.

## CPU

*CPUWeight=*_1..10000_|*idle*

*CPUQuota=*_percent_
	A whole percentage of one CPU, with its % sign.

## systemd-oomd

These do nothing unless systemd-oomd runs. The defaults are systemd's.

*ManagedOOMSwap=*, *ManagedOOMMemoryPressure=auto*|*kill*

*ManagedOOMMemoryPressureLimit=*_0%..100%_

*ManagedOOMPreference=none*|*avoid*|*omit*

## Priority

*Protect=*_boolean_
	Gives priority for I/O and memory where the target runs now, with no restart. A
	weight only divides the parent's share, and a parent's protection bounds that of
	its units, so sliced raises both on every slice above the target too.

	The target and the slices on the way get an *IOWeight=* of 1000, and the
	top-level slice 500. That favours the other units of those slices as well, against
	the rest of the host. The target's *MemoryLow=* is a quarter more than the most
	that it has used since it was protected, swap included. A target that uses little
	starts with up to 256M. sliced looks at the use every few seconds after a start, and
	at least every 90 seconds later on.

	Protected targets together get at most 75% of the RAM, and less if other slices
	are protected or workload.slice is in use. If that is too little, the largest give
	way. To keep the sum within the RAM, workload.slice gives up the part of its default
	protection that it does not use. Targets within workload.slice, or within a
	top-level slice that you have given *MemoryLow=*, share that slice's protection
	instead.

	A value that you have set yourself, on the target or on a slice above it, stays as it
	is. All these values end with the key, and those of the slices also while the
	target does not run.

## Members and safety

*Units=*_service_...
	Services, templates, instances or aliases to run in the slice, parted by
	blanks or commas. ".service" may be left out. If a service is in two slices,
	the higher layer wins; within a layer that is a conflict.

*Force=*_boolean_
	Applies this section's values even where they could lock you out. See UNSAFE
	VALUES.

# [UNIT NAME], [CONTAINER NAME]

These take the keys of *[Slice]*, except for *Units=*. The values apply to each unit or
container by itself, while it runs and without a restart. sliced never starts one, and
sets the values again each time that it starts.

For *[Unit]*, _NAME_ is a service, one of its aliases, a scope, or a template such as
postgresql@.service, which stands for all of its instances. ".service" may be left out.

For *[Container]*, _NAME_ is that of a container that root runs with podman, or with
Docker and its systemd cgroup driver. A pod of Kubernetes is called _NAMESPACE_/_POD_. With
containerd, one of its containers is called _NAMESPACE_/_POD_/_CONTAINER_.

Either name may be a glob, in which no wildcard matches a slash. If several sections
stand for one unit, the higher layer wins. Within a layer, a unit's own name wins over a
container's, that over a template, and that over a glob. Of two globs the later wins.
An empty value exempts a unit from what a less specific section says.

# [DISK NAME]

_NAME_ is a label. All sections that match a disk merge, and the last wins key by
key.

A section without *Match* keys takes those of the last earlier section of its name in
the same layer. Failing that, a label such as sdb, nvme0n1 or _/dev/disk/by-id/NAME_
counts as *MatchPath=*. Any other such section gives its *CostModel=* and *CostQoS=*
to no disk, and its other keys to every disk. Write *MatchPath=\** to mean all.

## Matching

Each key takes one glob, once in a section, and all that are given must match.
*slicectl disks* _DISK_ shows a disk's values.

*MatchModel=*, *MatchFirmware=*, *MatchSerial=*, *MatchWWID=*
	Case does not matter, and blanks and underscores count alike. The model is
	tried as udev and as sysfs spell it.

*MatchPath=*
	Tried on the kernel name, the node, each link in _/dev_ and udev's ID_PATH.

*MatchClass=*
	Tried on the class: *hdd*, *sata-ssd*, *nvme* or *virtual*.

## Settings

The model comes from the first of *CostModel=*, a solution in the hardware
database, and the profile of the disk's class.

*CostModel=rbps= rseqiops= rrandiops= wbps= wseqiops= wrandiops=*
	What the disk can do: _bandwidth_, then sequential and random 4 KiB _iops_,
	for reads and for writes. All six are needed. *flushiops=* may be added, and is
	left out on a kernel that does not know it.

	A section that sets the model discards the *CostQoS=* of all earlier ones.
	Without a QoS, the rate is held at 95% of the model, and falls as far as 80%
	while a tenth of the requests take longer than 8 random ones should (at least
	5 ms for reads and 25 ms for writes, at most 250 ms).

*CostQoS=rpct= rlat= wpct= wlat= min= max=*
	*rpct* and *wpct* are the percentiles (0 to 100, default 0 for no target) of
	reads and writes that should end within *rlat* and *wlat* (a _time_; bare
	numbers are microseconds, default 25000). *min* and *max* bound the rate, in
	percent of the model (1 to 10000, which are the defaults). On its own it
	replaces the QoS of a solution or a profile.

	Give a target even if *min* equals *max*. The kernel lowers a rate that is
	above a new *max* only while it throttles, the request queue is full or a
	target is missed. The longer latency, times 2 or more, is the kernel's period:
	below 50 ms it can overshoot *max*.

Both take a line pasted from *io.cost.model*, *io.cost.qos* or the kernel's
iocost_coef_gen.py. The device number, ctrl=, model=linear and enable=1 are
ignored. " ; name=value" after either is refused: it may or may not be a comment.

*Solution=*_name_
	Which of the hardware database's solutions to use. Without it, or if the disk
	has no such solution, the first of these applies: *TargetSolution=* in
	_/etc/udev/iocost.conf_, isolated-bandwidth, isolation, bandwidth, naive, and
	the first that is listed.

*Scheduler=*_name_
	The I/O scheduler, such as none or mq-deadline. By default it is not changed.

*Manage=*_boolean_
	*no* restores the disk's settings and leaves it alone. The default is yes.

*AutoTune=no*|*yes*|*observe*
	*yes* holds a flood back while it hurts other work, and leaves a lone job the
	whole disk; see *sliced*(8). The disk's model is then only a starting point, and
	its QoS is not used. *no* keeps both in the kernel exactly as they are written.
	So does *observe*, which also reports the disk's capacity.

	The default is *no* if you have given the disk *CostModel=*, *CostQoS=* or a
	*Solution=* that applies, and *yes* otherwise. An *AutoTune=* in the same section as
	*CostModel=*, as in a calibration, does not carry over to a later section that
	sets the model or the QoS.

*Headroom=*_percent_
	How much of the disk *AutoTune=yes* leaves unused while it holds a flood back,
	from 2% to 50%. The default is 10%. More headroom slows the flood and shortens the
	victim's waits, most of all on a disk that serves one request at a time.

# UNSAFE VALUES

*slicectl check*, a reload and an API call refuse the values below. If sliced finds one
in its files at start-up, it skips that value, reports it, and applies the rest. The
same happens in a reload to a value that is unsafe only because of a slice's present
use, or of a model from another section.

## Values that stop a disk

Requests that IOCost holds back can keep a new model out of the kernel, so no force
allows these:

- A *CostModel=* with less than 1M bytes or 10 requests a second, or whose bandwidth
  is less than a 256th of what its IOPS would move. The *CostQoS=* of its section is
  skipped with it.
- A *CostQoS=* whose *max* is under 25 and holds the disk's model below those figures.
- A latency target without a unit that is under 100, or under 1000 while *min* is 1.
  Write *rlat=5ms* or *rlat=50us*.

## Values that lock you out

These need *Force=yes*, or *--force*:

- Any hard limit on the root slice, on init.scope or within hostcritical.slice. Hard
  limits are the I/O limits, *MemoryHigh=*, *MemoryMax=*, *MemorySwapMax=* and
  *CPUQuota=*.
- A bandwidth under 4096 bytes a second, on any slice.
- A new *MemoryMax=* below what the target uses besides its clean caches. A unit that
  starts under the limit gets it in any case.

More is refused for sshd, the system bus, the journal, sliced and login shells, and for a
slice that holds one of them. It counts whether they run there now or are assigned there. Until the
first reboot, that includes system.slice.

- *MemoryHigh=* or *MemoryMax=* under 64M, or less than 32M above what the slice uses
  besides its clean caches.
- A cap under 1M bytes or 50 requests a second, on a disk beneath _/_, _/var_ or
  _/home_.
- *CPUQuota=* under 10%, a weight under 5, or *CPUWeight=idle*.
- *ManagedOOMSwap=kill* or *ManagedOOMMemoryPressure=kill*, except for login shells
  and on the root slice.

A value that was skipped for what runs in its slice applies by itself once that has
left.

# DEFAULTS

[[ *Slice*
:[ *IOWeight*
:[ *MemoryLow*
:[ *MemoryMin*
|  workload
:  500
:  75%
:  -
|  hostcritical
:  100
:  10% max=768M
:  4% max=64M
|  system
:  50
:  -
:  -
|  user
:  50
:  5% max=512M
:  -
|  background
:  5
:  -
:  -
|  init.scope
:  -
:  -
:  16M

hostcritical holds those of sliced, ssh, sshd, ssh@, sshd@, dbus, dbus-broker, polkit,
systemd-journald, systemd-udevd, systemd-logind and systemd-oomd that are
installed. SSH sessions run in user.slice.

background.slice holds the commands of *slicectl run*, and also has *CPUWeight=1*. It
exists only while it is used, unless you give it a setting of your own.

A class profile is made to do no harm on a disk that it does not fit, so it is faster
than most disks and hardly ever throttles. For weights that hold, give the disk its own
*CostModel=*, which *slicectl calibrate* measures.

The defaults and the profiles are compiled in. _/usr/share/sliced/defaults.conf_
and _/usr/share/sliced/disk-classes.conf_ are copies for reading.

# EXAMPLES

_/usr/share/sliced/examples_ has drop-ins for a database, a backup, ending leaks,
podman, Docker and a Kubernetes node. _playbook.yml_ shows how to drive sliced from
Ansible.

# SEE ALSO

*sliced*(8), *slicectl*(1), *org.sliced.Sliced1*(5), *systemd.resource-control*(5)
