org.sliced.Sliced1(5) "sliced"

# NAME

org.sliced.Sliced1 - the D-Bus API of sliced

# DESCRIPTION

Programs can use this API to change the policy of *sliced*(8), to read what is in force, and to be told of pressure and incidents.
This page also explains the states and reasons that *slicectl*(1) shows.

sliced owns the name *org.sliced.Sliced1* on the system bus. The object
_/org/sliced/Sliced1_ has the interface *org.sliced.Sliced1.Manager* and an
ObjectManager. Below it, each target of the policy has *org.sliced.Sliced1.Slice*
and each whole disk *org.sliced.Sliced1.Disk*. All properties are read-only and
signal their changes. The introspection data is in
_/usr/share/dbus-1/interfaces/org.sliced.Sliced1.xml_.

The names of members, dictionary keys, states, reasons and errors never change, but a later release may add new ones.
Messages are for people and may change. In strings, control characters and
invalid UTF-8 are spelt \\xNN. Times are microseconds, sizes are bytes, and
UINT64_MAX means no limit.

A _slice_ argument is any target: a service, template or scope with its suffix,
*container:*_NAME_, or else a slice. *sliced.conf*(5) describes these names. A _disk_ is a kernel name, a
node or one of udev's links.

# MANAGER

## Changing the policy

*SetSlicePolicy*(s slice, a{sv} settings, a{sv} options) → a{sv}++
*ResetSlicePolicy*(s slice, as keys, a{sv} options) → a{sv}++
*SetDiskPolicy*(s disk, a{sv} settings, a{sv} options) → a{sv}++
*ResetDiskPolicy*(s disk, as keys, a{sv} options) → a{sv}++
*UnassignUnits*(as units, a{sv} options) → a{sv}

sliced checks each call, and stores either all of it or none. On a stalled host that can take long; see "A host in trouble" in *sliced*(8).
It answers once it has read the values back from the kernel. If that takes more than 15 seconds, it answers that every key is pending.
Calls for the same target or disk take effect in the order in which they came.

Resetting removes the given keys, or all keys if the list is empty. The value from the next lower layer then applies. A disk's settings
are stored under its WWID, serial, bus path or node, the first that it has.
*UnassignUnits* removes these services from *Units*, in whichever slice a call has put
them.

_settings_ has the keys of *sliced.conf*(5), except *Force* and the *Match* keys.
A value is one of:

- *s* in config syntax, for any key;
- any integer type, in bytes, microseconds or whole percent;
- *b* for *Protect*, *AutoProtect*, *Manage* and *AutoTune*;
- *(st)*, *a(st)* or *as* for keys with a path, and *as* for *Units*; an empty array
  is an empty value;
- *a{st}* for *CostModel* and *CostQoS*.

The _options_:

*persistent* (b)
	Changes the persistent layer, and removes the runtime values of what it sets
	or resets. By default a call changes the runtime layer.

*dry-run* (b)
	Stores nothing and predicts the result.

*force* (b)
	As *Force=yes*, for this call's values. It also allows a service or a path that
	does not exist although one with nearly its name does.

*expire-usec* (t, or any integer type)
	The values expire after this time, at most 10 years, and what they have replaced
	returns. Only for setting runtime values.

*temporary* (b)
	Resets only the values that would expire.

The result maps each key of the call to its worst state (s). A key that is now
unmanaged counts as enforced; a reset of all keys leaves those out. It also has
*changed* (b), and *settings*, *members*, *changes* and *findings* (aa{sv}); see DICTIONARIES.

*Reload*()
	Reads the config files and the persistent layer again, and ends a release.

*Release*()
	See *release* in *slicectl*(1).

## Finding objects

*ListSlices*() → a(so), *ListDisks*() → a(so)
	Names and object paths. Slices come parents first, and before the other targets. A
	slice that *Protect=* has given values is listed too.

*GetSlice*(s slice) → o, *GetDisk*(s disk) → o

## Borrowing a disk

*AcquireDisk*(s disk, t usec) → h
	sliced stops writing to the disk's settings, so that the caller can change
	them to measure it. The model, QoS, scheduler, *nomerges* and write-back
	throttling return when the descriptor's last copy closes, after _usec_ (at most
	24 hours), on a release, or when the daemon restarts.

## Running in the background

*EnterBackground*(s label, a{sv} settings) → s scope
	Moves the process that has opened the connection into a new scope, as *run* in
	*slicectl*(1) describes. It needs no authorisation. The label becomes part of the
	scope's name, and the process arrives there shortly after the answer. A disk in the
	settings has to be named as _/dev/block/MAJOR:MINOR_.

## Freezing

*Freeze*(s slice, t usec)
	Freezes a running target for this time, which may be up to 24 hours. FREEZING AND KILLING in *sliced*(8) says what is refused.

*Thaw*(s slice) → b changed
	Ends sliced's freezes of the target and of the units within it.

*ListFrozen*() → aa{sv}
	Lists what sliced has frozen, each with its *unit*, its *cgroup* and the most time that is left, in *remaining-usec* (t).

Signal *KillImminent*(s unit, s cgroup, t usec)
	sliced will kill this unit after that time, as its *OnPressure=kill* allows. A hook can use the time to save evidence.

## Pressure

The _slice_ is any running target, or "" for the host. A template or a glob has to stand
for one unit, or for all that a slice holds. The _resource_ is *cpu*,
*memory* or *io*.

*GetPressure*(s slice, s resource) → a{sv}
	*some-avg10*, *some-avg60*, *some-avg300* (d, percent) and *some-total* (t),
	and the same for *full*.

*WatchPressure*(s slice, s resource, s kind, t threshold, t window) → u id
	Watches for a stall of the _kind_ *some* or *full* that reaches the threshold
	within a window of 2, 4, 6, 8 or 10 seconds. The target need not be running,
	unless it is a slice that the policy does not name. The watch outlasts its target, and ends with the caller's connection
	or the daemon.

*UnwatchPressure*(u id)

Signal *PressureChanged*(u id, s slice, s resource, b above, a{sv} figures)
	Sent to the watcher alone when the threshold is reached, and when a later
	window stays below it. The figures are those of *GetPressure*, with *polling*
	(b: the kernel took no trigger, so sliced samples) and *gone* (b: the slice
	went away while above, and there are no figures).

## Incidents

*ListIncidents*() → aa{sv}, *ListIncidentsSince*(t usec) → aa{sv}
	All incidents that are kept, or those that are open or have ended after a time on
	CLOCK_REALTIME. The oldest comes first. See DICTIONARIES.

*CountIncidents*() → aa{sv}
	For each *resource* and *cause*, the *count* (t) of those that have ended since the
	daemon started.

Signals *IncidentBegan*(a{sv} incident), *IncidentEnded*(a{sv} incident)
	Anyone may receive them, so they never name a process. A kill sends both at once, and
	*IncidentEnded* again each time that it is repeated.

## Properties

*Version* (s)

*State* (s)
	*active*, *degraded* (a finding is an error) or *released*.

*Reasons* (as)
	The tokens of the findings that are errors.

*Findings* (aa{sv})
	The most severe first.

*CgroupMode* (s)
	*unified*, *hybrid* or *legacy*.

*IOController*, *MemoryController* (s)
	*v2*, *v1* or *none*.

*PressureAvailable* (b)

# SLICE

A target that stands for several running units, or for none, has no cgroup and none of the
kernel's values. Each of its *Settings* is reported as in the unit where it fares worst.

*Name*, *ControlGroup* (s)
	The cgroup is "" while it does not exist.

*Unit* (s), *RunningUnits* (t)
	The name that systemd knows it by, or "" unless it stands for one; and how many running
	units it stands for.

*State* (s)
	The worst state in *Settings*. Members do not count.

*Populated*, *UnitsShareIO* (b)
	Whether it holds processes, and whether its units have the io controller.

*IOWeight*, *CPUWeight* (t)
	The kernel's values, managed or not. UINT64_MAX without the kernel's file. A
	CPU weight of 0 is idle. On cgroup v1 the I/O weight is BFQ's.

*MemoryMin*, *MemoryLow*, *MemoryHigh*, *MemoryMax*, *MemorySwapMax* (t)
	The kernel's values, managed or not.

*EffectiveMemoryMin*, *EffectiveMemoryLow* (t)
	The protection that its ancestors and *MemoryMax* leave.

*Settings*, *Members* (aa{sv})

# DISK

*Name*, *Node*, *DeviceNumber* (s)
	Such as sda, /dev/sda and 8:0.

*Model*, *Firmware*, *Serial*, *WWID*, *Path*, *Class* (s), *Size* (t)
	*Path* is udev's ID_PATH. What is unknown is "".

*Managed* (b)
	Whether the policy wants IOCost on it.

*State*, *Reason*, *Message* (s)

*WeightControl* (s)
	What enforces weights: *iocost*, *bfq* or *none*.

*ModelSource*, *Solution* (s)
	*runtime*, *persistent*, *file*, *learned*, *class*, or *hwdb* with the solution's name.
	It is *learned* while *AutoTune=* holds a flood back, and "" if not managed.

*CostModel*, *CostQoS*, *Scheduler* (s), *WritebackThrottling* (b)
	The kernel's values. The first two are "" while it chooses them itself.

*AutoTune* (s)
	*yes*, *observe* or *no*.

*LearnedModel*, *LearnedConfidence* (s)
	The estimated capacity, or "". The confidence is *none*; *low* after one
	measurement or a restart; *medium* after a second that agrees within 10%; and
	*high* after a third.

*LastAdjustment* (s), *LastAdjustmentUSec* (t)
	*learned*, *raised*, *lowered*, *restored* (from an earlier start) or "", and
	when, on CLOCK_REALTIME.

*Activity*, *ActivityMessage* (s)
	*watching*, *holding* a flood back, *standing-back* because that has not helped,
	or *none* where sliced may set no ceiling. The message is a sentence for the second
	and the third, and "" otherwise.

*HeldUnit*, *ProtectedUnit* (s), *HeldBandwidth*, *HeldIOPS* (t)
	The flood and the victim in that sentence, and what the flood gets each second
	under the ceiling. The figures follow changes of a tenth or more.

*Holds* (t)
	How many ceilings the daemon has set on the disk.

*Settings* (aa{sv})

# DICTIONARIES

Values are strings unless a type is given.

Setting
	*key*; *wanted*, in config syntax; *actual*, as read back, or ""; *state*,
	*reason* and *message*; and the source.

	A key with paths has an entry for each, with *path*, *disks* (as) and
	*chain*, the way down to them, for people; *stacked* (b) says that it leads
	through device-mapper or md, which may lose the owner of a request. *MemoryMin* and *MemoryLow* have
	*effective* (t) and *limited-by*, a slice or "", once they can be read back.
	With the reasons *set-in-systemd* and *set-by-runtime*, *overridden-by* names the file. With *path-missing*,
	*similar* may name the path that was probably meant.

Member
	*unit*; *assigned-as*, its name in *Units=*; *state*, *reason* and *message*;
	the source; and, where they apply, *cgroup* and *overridden-by*.

The source
	*source* is the layer: *default*, *file*, *persistent* or *runtime*. A file's
	value has *file* and *line* (t). A temporary one has *expires-boottime-usec* (t), on
	CLOCK_BOOTTIME. A value that *Protect=* has brought about has that key's source, and
	in *protects* the name of its target, or of one of them.

Change
	*subject*, a slice, disk or service; *key*, a config key, a disk's kernel
	file, *Slice*, or *UnitsShareIO*; *from* and *to*. An empty *to*
	means unmanaged. A change that is stored and does not show in the kernel, as when a
	runtime value becomes persistent, also has *from-source* and *to-source*.

Finding
	*severity* (*error*, *warning* or *note*), *reason*, *message* and *subject*: a
	slice, disk or file, or "" for the host.

Incident
	*id* (t); *start* and *end* (t), on CLOCK_REALTIME, where the end is 0 while it goes on;
	*duration-usec* (t); *resource*, which is *io*, *memory* or *cpu*; *disk*; *cause*; and
	*message*. A string that does not apply is "".

	*victim* is a unit's name or *container:*_NAME_, and *victim-cgroup* is its cgroup.
	*stall-percent* (d) is how much of the time it waited before sliced acted. If sliced has
	acted, *stall-after-percent* (d) is how much it waited afterwards.

	*culprit* and *culprit-cgroup* are "" if the evidence is weak, and *other-culprits* (as) names any
	that took nearly as much. *process* is the name of the culprit's largest process, or of
	the one that was killed; it is "" for callers other than root. *share-percent* (d) is the
	culprit's share of the disk's work, of the RAM or of the CPU time in use. *rate* (d) is
	its bytes a second on the disk, its growth in bytes a second, or the CPUs that it kept busy.

	*victim-trace* and *culprit-trace* (aq) have the stall and the share in percent, with a value
	for each *step-usec* (t). A kill has *kills* (t), which is how often it came. A leak has *exhaustion* (t), which is
	when memory and swap would be used up at its last rate, on CLOCK_REALTIME.

	The *cause* is one of these:

	- *disk-time*, *swap*: the culprit took the disk, for its own I/O or by swapping.
	- *raid-sync*: the culprit is an md array that was being checked or rebuilt.
	- *memory-growth*, *memory-use*: the culprit grew, or held much of the RAM.
	- *cpu-time*: the culprit took the CPUs.
	- *cap*, *memory-limit*, *cpu-quota*: the victim was at a limit. The culprit is the unit that has the
	  limit, which is the victim or one of its slices.
	- *oom-kill*, *oomd-kill*: the kernel or systemd-oomd killed in the victim.
	- *unclear*: no unit stands out.

	The *action* is the strongest thing that sliced has done:

	- *held*: it held the culprit back with a ceiling.
	- *stood-back*: it tried a ceiling, which did not help.
	- *protected*: it protected the victim's memory.
	- *froze*, *killed*: it did that to the culprit, as *OnPressure=* allows.
	- *thawed*: it froze the culprit, and gave that up because the victim stood still.

	If it has done nothing, the action is *none*, and the *reason* says why:

	- *no-ceiling*: the disk had no queue that a ceiling would have ended.
	- *auto-tune-off*, *bfq*: the disk lacks *AutoTune=yes*, or has that scheduler.
	- *kernel-io*: no weight holds the kernel's own I/O back.
	- *not-protected*: the victim has a protection of its own or *AutoProtect=no*, or is not losing its pages.
	- *own-limit*: someone has set the limit on purpose.
	- *not-automatic*: sliced does not step in for this cause.

# STATES AND REASONS

The states of settings, members and disks, best first, each with its reasons.

## enforced

The value reads back, or the service runs in its slice. The reason is "" or:

- *bfq-weight*: under BFQ the weight counts as another number.
- *buffered-writes-escape*: the cap holds only for direct writes, as io and memory
  are not both on cgroup v2.
- *limited-by-ancestor*, *limited-by-max*: only part of the protection counts.
  If none does, the state is pending.
- *starting-point*: *AutoTune=yes* starts from this model, and sets the kernel's model
  and QoS itself.

## pending

- *applying*: the disk is being set up.
- *dry-run*: it would be set.
- *lent*: see *AcquireDisk*.
- *released*: it applies after a reload.
- *resolving*, *path-missing*, *path-unresponsive*: the disks beneath the path are
  not known yet, are not there, or gave no answer in 5 seconds.
- *not-mounted*: nothing is mounted on the path's mount point.
- *slice-inactive*, *not-running*: the slice, or another target, is not running.
- *slice-frozen*: it is frozen.
- *no-processes*: the service is active without a process; name what it starts.
- *not-set*: *Protect=* protects no memory, because someone else has set *MemoryLow=*.
- *weights-not-enforced*: no disk, or not this one, has IOCost.
- *oomd-not-running*: the key needs systemd-oomd.
- *standing-back*: in the *Protection* of *slicectl status*, a ceiling has not helped
  with the disk's present load.

For members:

- *restart-needed*: it still runs in another slice.
- *not-running*: it will start in this one.
- *no-processes*: it is active without a process; assign what it starts.
- *unit-not-found*: it is not installed, or is masked.
- *not-enabled*: sliced.service is not enabled.
- *daemon-reload-needed*: systemd has not read the assignment.

## overridden

- *set-in-systemd*: another file sets it.
- *set-by-runtime*: a container's runtime has written its weight or a cap to the kernel.
- *superseded*: another section wins in all of the target's units, or a higher layer's path
  lies on the same disk, or *CostModel=*
  outranks *Solution=* or a lower layer's *CostQoS=*, or *Headroom=* lacks
  *AutoTune=yes*, or someone has attached a model that is not linear.
- *manage-no*, *udev-opt-out*: *Manage=no* or SLICED_MANAGE=0.

## unsupported

- *cgroup-v1*, *controller-missing*, *iocost-missing*, *kernel-feature-missing*:
  the host lacks the hierarchy, the controller, IOCost or the key's file.
- *root-slice*: the root cgroup has no such file.
- *filesystem-unsupported*: its I/O does not pass the io controller.
- *stacked*, *multipath-member*: IOCost goes on a device below or above.
- *not-blk-mq*, *nvme-multipath*: IOCost cannot attach.
- *pseudo-disk*: it needs a section that names it.
- *no-medium*: its size is 0.
- *solution-unknown*: the disk has no such solution.

## failed

- *apply-failed*: systemd or the kernel refused, or the record was not written.
- *read-back-differs*: the value was taken and does not read back.
- *second-writer*: it does not stay, and repairs are slowed down.
- *controller-disabled*: the slice does not have the controller.
- *below-current-use*: the memory limit needs force, or applies once use has
  fallen below it.
- *needs-force*, *stops-disk*: the value is unsafe, and is skipped.
- *conflict*: a stricter path of the same layer lies on the same disk.
- *disk-stuck*: a change of the disk's settings, sliced's or another's, has not returned in 5 seconds.

# FINDINGS

## Errors

- *cgroup-v1*, *io-controller-missing*, *memory-controller-missing*,
  *iocost-missing*: what the host lacks.
- *config-invalid*: a file is broken. A warning if it only made a reload fail.
- *conflict*, *needs-force*, *value-skipped*, *too-many-slices*: see *sliced.conf*(5).
- *still-assigned*: only from *UnassignUnits*, when a file assigns the service. It is a
  note if the defaults do.
- *still-protected*: only from resetting *Protect*, when a file or another target says yes.
- *protection-overcommitted*: a sum is too large. It can be a warning.
- *setting-failed*, *setting-unsupported*, *disk-failed*: a slice's setting, or a
  disk, is in that state.

## Warnings

- *pressure-unavailable*: PSI is off.
- *reboot-pending*: *slicectl migrate* has changed the next boot's arguments.
- *cgroup-v1*: with a subject, a slice's setting that v1 cannot enforce.
- *protection-not-recursive*: the cgroup mount lacks memory_recursiveprot.
- *bfq-with-iocost*: both share out one disk.
- *buffered-writes-escape*: the cap holds only for direct writes.
- *journal-stall*: the cap can stall others' fsync() on ext4.
- *path-unstable*: the node may be another disk after a reboot.
- *matches-every-disk*, *matches-no-disk*: a section has no *Match* key, so its model
  goes to no disk and its other keys to all.
- *slice-name-suspicious*: the name just misses a well-known one.
- *value-suspicious*: a unit seems to be missing: memory below 1 MiB, or a
  latency target of a second or more.

These reasons are also warnings, with the same meaning: *daemon-reload-needed*,
*filesystem-unsupported*, *kernel-feature-missing*, *limited-by-ancestor*,
*no-processes*, *not-enabled*, *not-mounted*, *nvme-multipath*, *slice-frozen*,
*oomd-not-running*, *path-missing*, *path-unresponsive*, *solution-unknown*,
*superseded*, *unit-not-found* and *weights-not-enforced*.

## Notes

- *overridden*: a slice's setting or member is in that state. It is a warning if that
  leaves no memory protection.
- *restart-needed*: lists the services that have yet to move.
- *class-profile*: lists the disks that have only the profile of their class, and
  not *AutoTune=yes*.
- *cgroup-hybrid*: io and memory are on v2, and systemd does not manage them.
- *workload-empty*, *slice-empty*: workload.slice, or a slice that you have given
  settings, holds no process.
- *matches-no-disk*: from *slicectl check*, for a section that matches nothing here.

# ERRORS

Each name starts with *org.sliced.Sliced1.Error.*

- *InvalidName*: not a target's name.
- *InvalidSetting*: an unknown key, or a bad value or type.
- *InvalidConfig*: a file is broken, or a reload found an error.
- *Conflict*: the call would make the policy contradict itself, or overcommit
  *MemoryMin*.
- *NeedsForce*: see *force*.
- *Overridden*: another file sets the key; the message names it.
- *Released*: nothing can be set or reset until a reload. A release waits 5 seconds
  at most for earlier calls, and those that it then passes get this error too.
- *NoSuchSlice*: the policy does not name it or, for pressure and a freeze, it is not running.
- *NoSuchDisk*: no whole disk of that name is present.
- *NoSuchWatch*: this connection has no such watch.
- *NoStableIdentity*: a persistent value for a disk known only by its node, or by a
  WWID that its replacement would get too.
- *Busy*: the disk is lent or being set up.
- *PressureUnavailable*: the kernel does not report it, or the target stands for several units.
- *Confined*: the caller's unit has a limit that it would escape, so it stays there.
- *NotFrozen*: sliced refuses to freeze the target, and the message says why.
- *QuotaExceeded*: see QUOTAS.
- *StorageFailed*: a file could not be written; nothing has changed.
- *Failed*: anything else, such as a release that is not complete.

Other bad arguments give *org.freedesktop.DBus.Error.InvalidArgs*.

# AUTHORISATION

Anyone may read, watch and enter the background. For changes, dry runs too, callers other than root need
a polkit action. Each starts with *org.sliced.Sliced1.* and defaults to
auth_admin.

- *set-runtime*: setting or resetting a target's runtime values, unassigning, freezing and thawing.
- *set-persistent*: the same for persistent ones.
- *manage-disks*: *SetDiskPolicy*, *ResetDiskPolicy* and *AcquireDisk*. Persistent
  values need *set-persistent* as well.
- *reload*, *release*: the methods of those names.

A refusal, or no answer from polkit, is *org.freedesktop.DBus.Error.AccessDenied*.
If a password would help and the call allows no prompt, the error is
*org.freedesktop.DBus.Error.InteractiveAuthorizationRequired*.

# QUOTAS

- Calls: 500 a second, in bursts of 5000, for each user but root.
- Calls that wait for polkit: 16 for each user, and 112 in all, which is what
  the bus leaves room for. Root's never wait.
- Pressure watches: 64 for each user, 4096 for root.
- Connections that have pressure watches: 256 of root's, and 240 of all other users
  together.
- Scopes from *EnterBackground*: 16 for each user but root.
- Values in one call: 1024.
- Targets in the policy: see *sliced.conf*(5).

# EXAMPLES

Raise a weight for an hour:

```
busctl call org.sliced.Sliced1 /org/sliced/Sliced1 \\
    org.sliced.Sliced1.Manager SetSlicePolicy 'sa{sv}a{sv}' \\
    workload 1 IOWeight t 800 1 expire-usec t 3600000000
```

Read the host's I/O pressure:

```
busctl call org.sliced.Sliced1 /org/sliced/Sliced1 \\
    org.sliced.Sliced1.Manager GetPressure ss '' io
```

# SEE ALSO

*sliced*(8), *slicectl*(1), *sliced.conf*(5), *busctl*(1), *polkit*(8)
