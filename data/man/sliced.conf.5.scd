sliced.conf(5) "sliced"

# NAME

sliced.conf - the policy for slices, services, containers and disks

# SYNOPSIS

_/etc/sliced/sliced.conf_++
_/etc/sliced/sliced.conf.d/\*.conf_++
_/run/sliced/sliced.conf.d/\*.conf_++
_/usr/lib/sliced/sliced.conf.d/\*.conf_

# DESCRIPTION

These files hold the policy of *sliced*(8), whose manual explains slices, weights, protection and cost models. None of them has to exist.

A *[Slice]*, *[Unit]*, *[Container]* or *[VM]* section gives settings to a *target*, which is a slice, a service, a container or a virtual machine. A *[Disk]* section gives
settings to the disks that it matches. *[Host]* sets the mode, and *[Notify]* says how you are told of trouble. Test an edit with *slicectl check*, and apply it with *systemctl reload sliced*.

```
[Unit postgresql@.service]
Protect=yes

[Slice backup]
IOWriteBandwidthMax=/srv/data 50M
Units=restic.service

[Container ci-runner-*]
MemoryMax=2G

[Disk fast-ssd]
MatchModel=Acme SSD 900*
CostModel=rbps=480M rseqiops=8900 rrandiops=8500 \\
          wbps=420M wseqiops=28000 wrandiops=21000
```

# PRECEDENCE

sliced reads _sliced.conf_ first, and then the drop-ins of all three directories in the
order of their names. If several directories have a file of the same name, only the first in the list above
counts. So an empty file in _/etc_, or a link to _/dev/null_, masks the others. Hidden files, and files that do not end in ".conf", are ignored.

A setting can come from four sources, which are called *layers*. Each overrides those before it:

. *default*: the built-in policy; see DEFAULTS.
. *file*: these files.
. *persistent*: changes that last, such as those of *slicectl set*.
. *runtime*: changes for this boot, or for a time.

A value that you have given systemd itself, as in a unit file, overrides all four.

If a key is set twice, the later value replaces the earlier one. Keys that take a _path_ hold one value for each path, and
*Units=*, *Exec=* and *Victims=* add to their lists. An empty value cancels all earlier ones, the default too. sliced then leaves that key alone.

# SYNTAX

The syntax is that of systemd's unit files. Files are UTF-8, or UTF-16 with a byte-order mark, with any line ends, and at
most 4 MiB. Case does not matter in section types, keys and suffixes. Blanks
around "=" are ignored.

"#" or ";" starts a comment at the start of a line, or after a blank outside
quotes. A backslash at the end continues a line. Single, double or typographic
quotes keep blanks in a word. Within double quotes, \\" and \\\\ are the only
escapes.

An unknown key, an ambiguous value or a number out of range is an error, which sliced reports
with its file and line. Values are written as follows.

Numbers
	A fraction follows a point or a comma. Thousands may be grouped, as in 1,000,000 or
	1 000, but not with blanks after a path. "1,500" is refused, since it could be read either way.

_memory_
	A number of bytes, which may end in K, M, G, T, P or E. These count in 1024s, and a B after them changes nothing. It may also be a
	share of the RAM, with an optional upper bound, as in *10% max=768M*. sliced rounds it down to whole pages.

_bandwidth_
	A number of bytes a second. As in systemd, the same suffixes count in 1000s here, while Ki, Mi and so on count in
	1024s. It may end in B, /s or both, as in *50MiB/s*. "50Mb/s" is refused, since it may mean bits.

_iops_
	A number of requests a second, such as *500* or *10K*. It may end in IOPS or /s.

_time_
	A span in us, ms, s, min (or m), h, d and w, such as *25ms* or *1h 30min*. A bare number
	counts in seconds. A capital M is refused, as systemd reads it as months.

_boolean_
	yes, y, true, on or 1; no, n, false, off or 0.

The *Memory* keys, the I/O limits and *CPUQuota=* also take *infinity*, *max* or
*unlimited*.

# [SLICE NAME]

_NAME_ is the name of a slice, and may leave out ".slice". As in systemd, a dash nests one slice in another, so workload-db lies in workload.slice.
*init.scope* counts as a slice. The root slice, "-", stands for the whole host, and takes only *AutoProtect=*, *OnPressure=* and the
*ManagedOOM* keys. Sections of the same name are merged. A policy may name up to 4096 targets.

The keys for I/O, memory, the CPU and systemd-oomd mean what they do in *systemd.resource-control*(5).

## I/O

*IOWeight=*_1..10000_
	The target's share of a busy disk, against the others in the same slice. It works on disks with IOCost or BFQ. A unit without one has 100.

*IODeviceWeight=*_path_ _1..10000_
	The same for the disks beneath one path. It needs IOCost.

*IOReadBandwidthMax=*, *IOWriteBandwidthMax=*_path_ _bandwidth_
	A *cap* on the bytes that the target reads or writes each second. Unlike a weight, a cap also holds while the disk is idle. For the
	least values, see UNSAFE VALUES.

*IOReadIOPSMax=*, *IOWriteIOPSMax=*_path_ _iops_
	A cap on its requests, from 2 to 4294967294 a second.

*IODeviceLatencyTargetSec=*_path_ _time_
	The kernel slows others down while the target's requests take longer than this. It may be from 1us to 1min, and needs a kernel with
	CONFIG_BLK_CGROUP_IOLATENCY.

A _path_ is any absolute path, device node or link. Repeat the key to give several. sliced follows the path through
partitions, LVM, LUKS, md, btrfs and overlays to the disks beneath it, and does so again after each
hotplug or mount. The value then holds on each of those disks separately, for all of
the target's I/O to that disk. It cannot be enforced for a path on ZFS, NFS, FUSE or tmpfs.

While nothing is mounted on a path's mount point, the value is pending, so that it does not fall on the root disk. sliced knows a mount point from
_/etc/fstab_, from a mount unit in _/etc/systemd/system_, or from having seen it mounted.

If two paths lie on the same disk, the value from the higher layer wins. sliced refuses two different values in the same layer. If the paths come to
share a disk only later, it applies the lower value.

A write cap covers buffered writes on ext2, ext3, ext4 (except with data=journal),
XFS, btrfs and F2FS. On ext4, another service's fsync() may have to wait for
the capped writes, so prefer *IOWeight=* there.

## Memory

*MemoryLow=*, *MemoryMin=*_memory_
	How much of the target's memory is protected. The kernel takes from *MemoryLow=* only when nothing else is left, and never from *MemoryMin=*.
	A protection counts only as far as every slice above the target has one too. sliced reports what remains as the *effective* protection.

*MemoryHigh=*, *MemoryMax=*_memory_
	Limits on its memory, of at least 64K. Above *MemoryHigh=* the kernel slows the target down, and at *MemoryMax=* it kills a process in it.

*MemorySwapMax=*_memory_
	A limit on its swap. A percentage is of the RAM.

sliced refuses a protection that lies above the target's own limit, and a *MemoryHigh=* above its *MemoryMax=*. It also adds up the protections within
each slice, and warns if they exceed that of the slice, or at the top the RAM without its huge pages. It refuses a sum of *MemoryMin=* that exceeds the
RAM or the slice's *MemoryMax=*.

## CPU

*CPUWeight=*_1..10000_|*idle*
	The target's share of busy CPUs, against the others in the same slice.

*CPUQuota=*_percent_
	A cap on its CPU time, as a whole percentage of one CPU. Write the % sign.

## systemd-oomd

These keys tell *systemd-oomd*(8) what it may kill when memory or swap runs short. They do nothing unless it runs, and their defaults are systemd's.

*ManagedOOMSwap=*, *ManagedOOMMemoryPressure=auto*|*kill*

*ManagedOOMMemoryPressureLimit=*_0%..100%_

*ManagedOOMPreference=none*|*avoid*|*omit*

## Priority

*Protect=*_boolean_
	Gives the target priority for I/O and memory where it runs now, with no restart. A
	weight only divides the parent's share, and a protection counts only as far as the parent has one.
	So sliced raises both on every slice above the target too.

	The target and the slices on the way get an *IOWeight=* of 1000, and the
	top-level slice gets 500. That also favours the other units of those slices against
	the rest of the host. The target's *MemoryLow=* is a quarter more than the most
	that it has used, and follows as it grows. So that it can warm its cache, it gets at least 256M or four times that size, but
	only as far as a quarter of the RAM.

	All protected targets together get at most 75% of the RAM, and less if other slices
	are protected. If that is too little, the largest give way. workload.slice gives up the part of its default
	protection that it does not use, so that the sum stays within the RAM. A target within workload.slice, or within a
	top-level slice that you have given *MemoryLow=*, shares that slice's protection instead.

	A value that you have set yourself, on the target or on a slice above it, stays as it
	is. The slices keep their raised values only while the target runs.

	The target also has the highest rank, so it comes first for the CPUs and the page cache whenever those are short.

## Acting under pressure

A target that lacks one of these keys takes it from the nearest slice above it that has it.

*Background=*_boolean_
	With yes, the target has the lowest rank. It yields the disks, the CPUs and the page cache to all other work, and gets no protection from a leak. With no, it counts as a
	service even if it looks like a job. *sliced*(8) explains the ranks. On the same target, *Protect=yes* comes first, and so does a unit's own *IOWeight=*.

*AutoProtect=*_boolean_
	Whether sliced protects the target's memory from a leak by itself, whether it may point the OOM killer at the target, and whether the target takes part when sliced shares the page cache and the CPUs by rank. With no, it
	neither gains nor yields there. The default is yes. To turn that off for the whole
	host, put *AutoProtect=no* in *[Slice -]*.

*OnPressure=none*|*freeze*|*kill*
	What sliced may do to a unit that keeps hurting another, although sliced has shared out what it can. *freeze* pauses the unit, with
	regular turns so that it finishes. *kill* has systemd kill it, and on the root slice it applies to leaks alone. The default is *none*. sliced refuses the other two for
	hostcritical.slice, for logins and for the services that keep the host reachable. See FREEZING AND KILLING in *sliced*(8).

## Members and safety

*Units=*_service_...
	The services that should run in this slice from their next start, separated by
	blanks or commas. Templates, instances and aliases work too, and ".service" may be left out. If a service is named in two slices,
	the higher layer wins. sliced refuses that within one layer.

*Force=*_boolean_
	Applies this section's values even where they could lock you out. See UNSAFE
	VALUES.

# [UNIT NAME], [CONTAINER NAME], [VM NAME]

These take the keys of *[Slice]*, except for *Units=*. The values apply to each unit or
container by itself, while it runs and without a restart. sliced never starts one, and
sets the values again each time that it starts.

For *[Unit]*, _NAME_ is a service, one of its aliases, a scope, or a template such as
postgresql@.service, which stands for all of its instances. ".service" may be left out.

For *[Container]*, _NAME_ is that of a container that root runs with podman, or with
Docker and its systemd cgroup driver. A pod of Kubernetes is called _NAMESPACE_/_POD_. With
containerd, one of its containers is called _NAMESPACE_/_POD_/_CONTAINER_. A new container gets its values once runc has set it up, or after 10 seconds at most.

A container of LXC or Incus has its own name too, with the project first where Incus has one, as in shop_web. One of Proxmox has its number.
systemd knows nothing of these, so sliced writes their values to the kernel itself, which needs cgroup v2. A value that the runtime has written
stays, and the keys of systemd-oomd do not apply.

For *[VM]*, _NAME_ is that of a QEMU guest of libvirt's system instance, or the number of a guest of Proxmox. On the command line it is vm:_NAME_.

Each name may be a glob, in which no wildcard matches a slash. So several sections
can stand for one unit. The higher layer then wins. Within a layer the more specific name wins, in this order: the unit's own name, a
container's name, a template, a glob. Of two globs, the later wins.
To exempt a unit from what a glob says, give the key an empty value in a section of its own.

# [DISK NAME]

_NAME_ is only a label. The *Match* keys say which disks the section is for. If several sections match a disk, all of them apply, and
for each key the last one wins.

A section without *Match* keys continues the last section with the same label in the same layer. If there is none, and the label
is a disk's name such as sdb or _/dev/disk/by-id/NAME_, it is for that disk. Otherwise it is for every disk, but sliced ignores its *CostModel=* and
*CostQoS=*, since one model rarely fits all. Write *MatchPath=\** if you do mean that.

## Matching

Each key takes one glob, once in a section, and all that are given must match.
*slicectl disks* _DISK_ shows a disk's values.

*MatchModel=*, *MatchFirmware=*, *MatchSerial=*, *MatchWWID=*
	These match what the disk says of itself. Case does not matter, and blanks and underscores count alike.

*MatchPath=*
	Matches the kernel name, the node, any link in _/dev_ or udev's ID_PATH.

*MatchClass=*
	Matches the kind of disk: *hdd*, *sata-ssd*, *nvme* or *virtual*.

## Settings

Most disks need none of these. A disk's cost model comes from *CostModel=* if you give it. Otherwise it comes from systemd's hardware
database, and failing that from the built-in *profile* of the disk's class.

*CostModel=rbps= rseqiops= rrandiops= wbps= wseqiops= wrandiops=*
	What the disk can do: its _bandwidth_, and its sequential and random 4 KiB _iops_, first
	for reads and then for writes. All six are needed, and *slicectl calibrate* measures them. You may add *flushiops=*, which sliced
	leaves out on a kernel that does not know it.

	A *CostQoS=* fits only one model, so a section that sets the model discards those of all earlier sections.
	Without one, the ceiling is 95% of the model, and falls as far as 80% while the disk answers slowly.

*CostQoS=rpct= rlat= wpct= wlat= min= max=*
	Lets the kernel move the ceiling by the disk's latency. It lowers the ceiling while fewer than *rpct* percent of the reads end within
	*rlat*, or fewer than *wpct* percent of the writes within *wlat*. The percentiles are 0 by default, which sets no target. The latencies
	are a _time_, in which a bare number counts in microseconds, and are 25ms by default. *min* and *max* bound the ceiling, in
	percent of the model. They may be from 1 to 10000, which are also the defaults.

	Give a latency target even if *min* equals *max*, because the kernel may otherwise stay above a new *max*.
	Keep the longer latency at 25ms or more, because it sets how often the kernel plans, and with less it can overshoot.

Both keys take a line that is pasted from *io.cost.model*, *io.cost.qos* or the kernel's
iocost_coef_gen.py, and ignore its device number, ctrl=, model=linear and enable=1.
sliced refuses " ; name=value" after either, since it cannot tell whether that is a comment.

*Solution=*_name_
	The hardware database can have several pairs of a model and a QoS for one disk, which it calls solutions. This chooses one. Without it, or if the disk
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
	*Solution=* that applies, and *yes* otherwise. A calibration writes *AutoTune=yes* beside its model. If a later section
	replaces that model or its QoS, the default applies again.

*Headroom=*_percent_
	How much of the disk *AutoTune=yes* leaves unused while it holds a flood back,
	from 2% to 50%. The default is 10%. More headroom slows the flood and shortens the
	victim's waits, most of all on a disk that serves one request at a time.

# [HOST]

*Mode=protect*|*observe*
	With *observe*, sliced applies none of the policy and protects nothing. It only records who hurts whom, and what it would have done; see
	OBSERVING in *sliced*(8). The default is *protect*. A mode that *slicectl mode* has stored overrides this key. If the value, the key or the section is misspelt at the first start, sliced only observes.

# [NOTIFY]

sliced can send a *notice* when an episode begins, again when a kill or a forecast joins it, and a last one once it has been quiet for 30 seconds. A kill that repeats within the episode is not told again. An episode is all the trouble that has one cause; see
*sliced*(8). Notices are sent in both modes. *slicectl notify --test* tries the commands.

## Settings

*Exec=*_program_ [_argument_...]
	A command to run for each notice. Each line adds a command, and an empty value clears the list. The program is an absolute path, or a bare name that
	systemd looks up.

	No shell reads the line, so sliced refuses a pipe, a redirection or a second command. For those, write *sh -c* '_command_'. An argument that is exactly
	*$SLICED_MESSAGE* or *${SLICED_MESSAGE}* is replaced by that variable's value, and so it is with the other variables below. Nothing else is expanded.
	Put an argument that is empty, or begins with "#" or ";", in quotes. sliced refuses quotes around the whole command.

	Every user of the host can see the arguments, so keep passwords and secret URLs in a file that only root may read.

*MinDuration=*_time_
	How long an episode has to last before you are told of it, up to a day. The default is 30s. A kill and a forecast are told at once.

*Victims=*_target_...
	You are told only of episodes that hurt one of these, or a unit within one. The names are separated by blanks or commas, and are written as for
	*slicectl incidents*. By default, every victim counts except the idle helpers that *sliced*(8) lists.

## What a command is given

These variables are in its environment:

*SLICED_EVENT*
	*began* or *ended* for an episode, and *test* or *report* for a notice from *slicectl notify*. An episode has *began* again when a kill or a forecast joins it.

*SLICED_HOST*
	The host's name.

*SLICED_MESSAGE*
	One line that begins with the host's name, fit for a chat or the subject of a mail.

*SLICED_DETAILS*
	Further lines, such as when the episode began and what to do next, or the whole report. It is empty for a test.

Its standard input is one line of JSON, with *Event*, *Host* and *Message*. The notice of an episode also has *Episode* and *Skipped*, and
that of a report has *Report*. JSON in *slicectl*(1) describes episodes and reports. Any user can ask systemd what a command was given, so a notice names no process.

## How a command runs

The commands run side by side as root, each in a transient unit *sliced-notify-*_NUMBER_*.service* in hostcritical.slice. A command may take a minute. A child that it
leaves behind, as a mailer does, gets 30 seconds more.

If a command fails or takes too long, that notice is lost, and sliced does not try it again. The warning *notify-failed* then names the unit whose journal has the
command's output. It lasts until the command succeeds or leaves the config, or until sliced restarts.

## The rate limit

In any hour, sliced tells of at most 3 beginnings with the same cause, and of 12 in all. An episode that is still going on when its turn comes is told then.
The next notice counts the others, in its details and in *Skipped*. An end is told whenever its beginning was, also after a restart. Tests and reports have no limit.

# UNSAFE VALUES

Some values would stop a disk, or lock you out of the host. *slicectl check*, a reload and an API call refuse them. If sliced finds one
in its files at start-up, it skips that value, reports it, and applies the rest. A reload does the same with a value that has become
unsafe through something else, such as a slice's present use of memory.

## Values that stop a disk

A disk that IOCost has all but stopped may not take a new model any more. So sliced never allows these, even with force:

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

sliced is stricter with sshd, the system bus, the journal, sliced and login shells, and with any
slice in which one of them runs or is going to run. Until the first reboot, that includes system.slice. For these targets, the following need force too:

- *MemoryHigh=* or *MemoryMax=* under 64M, or less than 32M above what the slice uses
  besides its clean caches.
- A cap under 1M bytes or 50 requests a second, on a disk beneath _/_, _/var_ or
  _/home_.
- *CPUQuota=* under 10%, a weight under 5, or *CPUWeight=idle*.
- *ManagedOOMSwap=kill* or *ManagedOOMMemoryPressure=kill*, except for login shells
  and on the root slice.

If sliced has skipped a value because of such a service, it applies the value once the service has left the slice.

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

workload.slice is optional. It puts a group of services first, and is empty until you assign some.

hostcritical.slice keeps the host reachable. It holds sliced, ssh, sshd, ssh@, sshd@, dbus, dbus-broker, polkit,
systemd-journald, systemd-udevd, systemd-logind and systemd-oomd, as far as they are
installed. SSH sessions run in user.slice.

background.slice holds the commands that root starts with *slicectl run* from a login or from cron, and also has *CPUWeight=1*. It
exists only while it is used, unless you give it a setting of your own.

The profile of a class must do no harm on a disk that it does not fit. So it is faster
than most disks, and holds nothing back until *AutoTune=yes* sets a ceiling.

The defaults and the profiles are compiled in. _/usr/share/sliced/defaults.conf_
and _/usr/share/sliced/disk-classes.conf_ are copies for reading.

# EXAMPLES

_/usr/share/sliced/examples_ has drop-ins for a database, a backup, ending leaks,
podman, Docker and a Kubernetes node. _notify-mail.sh_ and _notify-webhook.sh_ are commands for *Exec=*. _playbook.yml_ shows how to drive sliced from
Ansible.

# SEE ALSO

*sliced*(8), *slicectl*(1), *org.sliced.Sliced1*(5), *systemd.resource-control*(5)
