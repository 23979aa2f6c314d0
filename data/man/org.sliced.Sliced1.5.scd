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
*container:*_NAME_, *vm:*_NAME_, or else a slice. *sliced.conf*(5) describes these names. A _disk_ is a kernel name, a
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

The policy has four *layers*: the defaults, the config files, persistent changes and runtime changes. A later layer wins over an earlier
one. These methods change one of the last two.

Resetting removes the given keys from a layer, or all keys if the list is empty, so that the layer below applies again.
*UnassignUnits* removes the given services from *Units*, in whichever slice a call has put them.

A disk's name can change at a reboot. So sliced stores a disk's settings under its WWID, or if it has none, under its serial, its bus path or its node.

_settings_ has the keys of *sliced.conf*(5), except *Force*, the *Match* keys and those of *[Host]* and *[Notify]*.
A value is one of:

- *s* in config syntax, for any key;
- any integer type, in bytes, microseconds or whole percent;
- *b* for *Protect*, *Background*, *AutoProtect*, *Manage* and *AutoTune*;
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
	Makes runtime values temporary. After this time, which may be up to 10 years, the values that they have replaced return.

*temporary* (b)
	Resets only the values that would expire.

The result maps each key of the call to its state (s), or to the worst of its states if it has several paths. A key that sliced no longer
manages counts as enforced, and is left out after a reset of all keys. The result also has
*changed* (b), and *settings*, *members*, *changes* and *findings* (aa{sv}); see DICTIONARIES.

*SetMode*(s mode)
	Stores the mode, *protect* or *observe*, in the persistent layer, and answers once it is in force. If the config files have that mode already, it removes the stored one instead.
	It fails with *InvalidSetting* for any other word, with *InvalidConfig* if the file of the persistent layer is broken or contradicts the rest, with *Released* for *protect* on a released host, and with *StorageFailed* if that cannot be written. With *observe* it fails with
	*Failed* if not everything is restored in time, but the mode is stored all the same.

*Reload*()
	Reads the config files and the persistent layer again, and ends a release.

*Release*()
	See *release* in *slicectl*(1).

## Finding objects

*ListSlices*() → a(so), *ListDisks*() → a(so)
	Return names and object paths. Slices come before the other targets, and each after its parent. A
	slice that *Protect=* has given values is listed too.

*GetSlice*(s slice) → o, *GetDisk*(s disk) → o
	Return the object path of one target or disk.

## Borrowing a disk

*AcquireDisk*(s disk, t usec) → h
	sliced stops writing to the disk's settings, so that the caller can change
	them to measure it. The loan ends when the last copy of the returned descriptor is closed, or after _usec_, which may be up to 24 hours. A release
	or a restart of the daemon ends it too. sliced then puts back the model, the QoS, the scheduler, *nomerges* and write-back throttling.

## Running in the background

*EnterBackground*(s label, a{sv} settings) → s scope
	Moves the process that has opened the connection into a new scope, as *run* in
	*slicectl*(1) describes. It needs no authorisation. The label becomes part of the
	scope's name, and the process arrives there shortly after the answer. A disk in the
	settings has to be named as _/dev/block/MAJOR:MINOR_.

*YieldInPlace*()
	Gives the caller's service the least CPU weight, for as long as a process under SCHED_IDLE runs in it. It needs no authorisation, and fails unless the
	caller is that service's own command, as *run* in *slicectl*(1) describes. The weight ends with the daemon.

## Freezing

*Freeze*(s slice, t usec)
	Freezes a running target for this time, which may be up to 24 hours. FREEZING AND KILLING in *sliced*(8) says what is refused.

*Thaw*(s slice) → b changed
	Ends sliced's freezes of the target and of the units within it.

*ListFrozen*() → aa{sv}
	Lists what sliced has frozen, each with its *unit*, its *cgroup* and the most time that is left, in *remaining-usec* (t).

Signal *KillImminent*(s unit, s cgroup, t usec)
	sliced will kill this unit after that time, as its *OnPressure=kill* allows. A hook can use the time to save evidence. It is 0 for a leak that leaves none.

## Pressure

The _slice_ is any running target, or "" for the host. A template or a glob has to stand
for one unit, or for all that a slice holds. The _resource_ is *cpu*,
*memory* or *io*.

*GetPressure*(s slice, s resource) → a{sv}
	Returns how much of the last 10, 60 and 300 seconds some process has waited, in *some-avg10*, *some-avg60* and *some-avg300*
	(d, percent), and the whole time in *some-total* (t). The keys that begin with *full* have the same for the time in which all processes have waited.

*WatchPressure*(s slice, s resource, s kind, t threshold, t window) → u id
	Asks for a signal when the target waits for as long as the _threshold_ within a _window_ of 2, 4, 6, 8 or 10 seconds. The _kind_ is
	*some* or *full*. The target need not be running yet, unless it is a slice that the policy does not name. The watch goes on through
	restarts of the target, and ends with the caller's connection or with the daemon.

*UnwatchPressure*(u id)
	Ends a watch.

Signal *PressureChanged*(u id, s slice, s resource, b above, a{sv} figures)
	Only the watcher gets this. It is sent when the threshold is reached, and again when a later window stays below it. The figures are
	those of *GetPressure*. *polling* (b) is true if the kernel has refused a trigger, so that sliced has to sample. *gone* (b) is true if
	the target has ended while it was above the threshold, and then there are no figures.

## Incidents

*ListIncidents*() → aa{sv}, *ListIncidentsSince*(t usec) → aa{sv}
	Return all incidents that are kept, or only those that are open or have ended after a time on
	CLOCK_REALTIME. The oldest comes first. See DICTIONARIES.

*CountIncidents*() → aa{sv}
	For each *resource* and *cause*, the *count* (t) of those that have ended since the
	daemon started.

Signals *IncidentBegan*(a{sv} incident), *IncidentEnded*(a{sv} incident)
	Anyone may receive them, so they never name a process. A kill sends both at once, and
	*IncidentEnded* again each time that it is repeated.

## Reports and notices

*GetFullness*(t since_usec, t until_usec) → aa{sv}
	Tells for each disk, the RAM and the CPUs how long they were full between two times on CLOCK_REALTIME, and who filled them. What sliced has not watched in that span is left out.
	See DICTIONARIES.

*Notify*(s event, s message, s details, s json)
	Runs each command of *[Notify]* with this notice, as *sliced.conf*(5) describes, and answers once all have ended. It fails with *Failed* if a command does, or if none is set.

	The event is *test* or *report*. The message and the details may have 64 KiB together, and no control character but the line ends of the details. The JSON may have 4 MiB, and
	is passed on unchecked. Anything else is *InvalidArgs*.

## Properties

*Version* (s)
	The version of sliced.

*State* (s)
	*active*, *degraded* (a finding is an error) or *released*.

*Mode* (s)
	*protect* or *observe*. A service that only observes is *active* too.

*Reasons* (as)
	The tokens of the findings that are errors.

*Findings* (aa{sv})
	What sliced has found wrong or worth a note, the most severe first. See FINDINGS.

*CgroupMode* (s)
	*unified*, *hybrid* or *legacy*.

*IOController*, *MemoryController* (s)
	The cgroup version that has this controller: *v2*, *v1* or *none*.

*PressureAvailable* (b)
	Whether the kernel reports pressure.

# SLICE

Every target of the policy has this interface, whether it is a slice or not. A template or a glob can stand for several running units, or for
none. It then has no cgroup and none of the kernel's values, and each of its *Settings* shows the worst state that it has in any of those units.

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
	The kernel's values, whoever has set them, or UINT64_MAX if the kernel has no such file. A
	CPU weight of 0 is idle. On cgroup v1 the I/O weight is BFQ's.

*MemoryMin*, *MemoryLow*, *MemoryHigh*, *MemoryMax*, *MemorySwapMax* (t)
	The kernel's values, whoever has set them.

*EffectiveMemoryMin*, *EffectiveMemoryLow* (t)
	How much of its protection counts. A unit gets no more than the slices above it have, and no more than its *MemoryMax*.

*Settings*, *Members* (aa{sv})
	Its keys, and the services that are assigned to it. See DICTIONARIES.

# DISK

*Name*, *Node*, *DeviceNumber* (s)
	Such as sda, /dev/sda and 8:0.

*Model*, *Firmware*, *Serial*, *WWID*, *Path*, *Class* (s), *Size* (t)
	*Path* is udev's ID_PATH. What is unknown is "".

*Managed* (b)
	Whether the policy wants IOCost on it. It is false while sliced only observes.

*State*, *Reason*, *Message* (s)
	Whether IOCost is in force on it, and why not. See STATES AND REASONS.

*WeightControl* (s)
	What enforces weights: *iocost*, *bfq* or *none*.

*ModelSource*, *Solution* (s)
	Where the cost model comes from: *runtime*, *persistent*, *file*, *learned*, *class* or *hwdb*. With *hwdb*, *Solution* has the solution's name.
	It is *learned* while *AutoTune=* holds a flood back, and "" if not managed.

*CostModel*, *CostQoS*, *Scheduler* (s), *WritebackThrottling* (b)
	The kernel's values. The first two are "" while it chooses them itself.

*IOStatistics* (b)
	False if _queue/iostats_ is 0. *AutoTune=* then sees no flood.

*AutoTune* (s)
	*yes*, *observe* or *no*. On a device that is not *Managed*, *yes* means that it may get moving caps.

*LearnedModel*, *LearnedConfidence* (s)
	The estimated capacity, or "". The confidence is *none*; *low* after one
	measurement or a restart; *medium* after a second that agrees within 10%; and
	*high* after a third.

*LastAdjustment* (s), *LastAdjustmentUSec* (t)
	What last happened to the estimate, and when, on CLOCK_REALTIME. It was *learned*, *raised*, *lowered*, or *restored* from an earlier start of
	the daemon. It is "" if nothing has happened yet.

*Activity*, *ActivityMessage* (s)
	*watching*, *holding* a flood back, *standing-back* because that has not helped or cannot help,
	or *none* where sliced may set no ceiling. The message is a sentence for the second
	and the third, and "" otherwise.

*HeldUnit*, *ProtectedUnit* (s), *HeldBandwidth*, *HeldIOPS* (t)
	The largest flood and the chief victim, which that sentence names, and what the flood gets each second
	under the ceiling. The figures follow changes of a tenth or more.

*Holds* (t)
	How many ceilings the daemon has set on the disk.

*Settings* (aa{sv})
	The keys that apply to the disk. See DICTIONARIES.

# DICTIONARIES

Values are strings unless a type is given.

Setting
	A setting has its *key*, the value that the policy wants in *wanted*, and the value that sliced has read back in *actual*, or "". Both are
	in config syntax. It also has a *state*, a *reason*, a *message* and the keys of a source.

	A key with paths has one setting for each *path*. *disks* (as) lists the disks beneath that path, and *chain* describes the way down to them for
	people. *stacked* (b) is true if that way leads through device-mapper or md, which may forget whose a request is.

	*MemoryMin* and *MemoryLow* also have *effective* (t), which is how much of them counts, and *limited-by*, which names the slice that has too little, or is "".
	With the reasons *set-in-systemd* and *set-by-runtime*, *overridden-by* names the file that wins. With *path-missing*,
	*similar* may name the path that was probably meant.

Member
	A member is a service that is assigned to a slice. It has its name in *unit*, and the name that *Units=* has for it in *assigned-as*. It also has
	a *state*, a *reason*, a *message* and the keys of a source. Where they apply, it has *cgroup* and *overridden-by*.

Source
	These keys say where a value comes from. *source* is the layer: *default*, *file*, *persistent* or *runtime*. A value from a file
	has *file* and *line* (t), and a temporary one has *expires-boottime-usec* (t), on CLOCK_BOOTTIME. If *Protect=* has brought a value about, the source
	is that of *Protect=*, and *protects* names a target that it is for. A value that sliced has set by itself has that key too, with the source *default*.

Change
	A change says that the *key* of a *subject* has gone *from* one value *to* another. The subject is a slice, a disk or a service. The key is a
	config key, a disk's kernel file, *Slice* or *UnitsShareIO*. An empty *to* means that sliced no longer manages it. If only the layer has
	changed, as when a runtime value becomes persistent, the change also has *from-source* and *to-source*.

Finding
	A finding has a *reason*, a *message* and a *severity*, which is *error*, *warning* or *note*. Its *subject* is a slice, a disk or a file, or "" for the host.

Incident
	An incident has an *id* (t); *start* and *end* (t), on CLOCK_REALTIME, where the end is 0 while it goes on;
	*duration-usec* (t); *resource*, which is *io*, *memory* or *cpu*; *disk*; *cause*; and
	*message*. A string that does not apply is "".

	*victim* is a unit's name, *container:*_NAME_ or *vm:*_NAME_, and *victim-cgroup* is its cgroup.
	*stall-percent* (d) is how much of the time it waited before sliced acted. If sliced has
	acted, *stall-after-percent* (d) is how much it waited after the strongest action. On a disk, *requests* and
	*requests-after* (d) then tell how many requests it made in a second.

	*culprit* and *culprit-cgroup* are "" if the evidence is weak, and *other-culprits* (as) names any
	that took nearly as much. *process* is the name of the process that did most of the culprit's work, or of
	the one that was killed. *user* is the name of its user, or the number if _/etc/passwd_ has none. Both are "" for
	callers other than root. *share-percent* (d) is the
	culprit's share of the disk's work, of the RAM or of the CPU time in use. *rate* (d) is
	its bytes a second on the disk, its growth in bytes a second, or the CPUs that it kept busy.

	Where they are known, *victim-rank* and *culprit-rank* are *protected*, *service*, *job* or *background*, and *victim-share-percent* (d) is the victim's own share of the resource.

	*victim-trace* and *culprit-trace* (aq) have the stall and the share in percent, with a value
	for each *step-usec* (t). A kill has *kills* (t), which is how often it came. A leak whose rate is steady has *exhaustion* (t), which is
	when memory and swap would be used up, on CLOCK_REALTIME. A forecast also has *growing-since* (t).

	The *cause* is one of these:

	- *disk-time*, *swap*: the culprit took the disk, for its own I/O or by swapping.
	- *raid-sync*: the culprit is an md array that was being checked or rebuilt.
	- *memory-growth*, *memory-use*: the culprit grew, or held much of the RAM.
	- *memory-cache*: the culprit streamed files, which would have pushed the victim's out of the page cache. The *rate* is in bytes a second.
	- *memory-forecast*: the culprit leaks slowly, and will use up the memory. It is named as the victim too.
	- *cpu-time*: the culprit took the CPUs. If it is held back, the victim's figures count only the part of its wait that falls to those that yield.
	- *cap*, *memory-limit*, *cpu-quota*: the victim was at a limit. The culprit is the unit that has the
	  limit, which is the victim or one of its slices.
	- *oom-kill*, *oomd-kill*: the kernel or systemd-oomd killed in the victim.
	- *unclear*: no unit stands out.

	The *action* is the strongest thing that sliced has done:

	- *held*: it held the culprit back with a ceiling, with a weight for the CPUs, or by keeping its cache small.
	- *stood-back*: it tried a ceiling, which did not help.
	- *protected*: it protected the victim's memory.
	- *steered*: it had pointed the OOM killer at the unit that was killed. *spared* (s) names the largest other service, or is "".
	- *froze*, *killed*: it did that to the culprit, as *OnPressure=* allows.
	- *thawed*: it froze the culprit, and gave that up because the victim stood still.

	The *outcome* tells whether that has helped. It is "" if sliced has done nothing.

	- *helped*: the wait fell by half or more, or it ended with a kill. A victim that hardly waits made at least twice as many requests.
	- *partly*: the wait fell by a fifth or more, or the victim made at least twice as many requests and went on waiting.
	- *no-help*: the victim still waited for a tenth of the time or more, or sliced gave the action up.
	- *unclear*: the wait was small and stayed so, or there are no figures yet.

	If it has done nothing, the action is *none*, and the *reason* says why:

	- *no-ceiling*: the disk had no queue that a ceiling would have ended.
	- *auto-tune-off*, *bfq*: the disk lacks *AutoTune=yes*, or has that scheduler.
	- *kernel-io*: no weight holds the kernel's own I/O back.
	- *discards*: the culprit discards, as *fstrim* does, and no ceiling holds that back.
	- *not-protected*: the victim has a protection of its own or *AutoProtect=no*, or is not losing its pages.
	- *own-limit*: someone has set the limit on purpose.
	- *not-automatic*: sliced does not step in for this cause.
	- *observing*: sliced only observes. *intent* then has the action that it would have taken. If that is *steered*, *chosen* names the unit at which it would have pointed the OOM killer.

Fullness
	An entry has a *resource* and a *disk*, as an incident does. *watched-usec* (t) is how long sliced has watched it, and *full-usec* (t) is how long it was full.
	*jobs-usec*, *culprits-usec*, *services-usec* and *unknown-usec* (t) divide that time by who filled it. *unit* names the unit that filled it for most of that time, or is "". With the verdict *neighbour*, it is "" unless jobs and culprits filled it for most of that time.
	The *verdict* is *room*, *neighbour*, *too-small*, *both* or *unclear*. *sliced*(8) defines all of these.

# STATES AND REASONS

Every setting, member and disk is in one of five states, and its reason says why. The states follow here from the best to the worst.

## enforced

The kernel has the value, or the service runs in its slice. The reason is usually "". These reasons add a caveat:

- *bfq-weight*: the disk uses BFQ, for which systemd turns the weight into another number.
- *buffered-writes-escape*: the cap holds only for direct writes, as io and memory
  are not both on cgroup v2.
- *limited-by-ancestor*, *limited-by-max*: only part of the protection counts.
  If none does, the state is pending.
- *starting-point*: *AutoTune=yes* starts from this model, and sets the kernel's model
  and QoS itself.

## pending

The value is not in force yet, and will be once something else has happened.

- *applying*: the disk is being set up.
- *dry-run*: the call was a dry run, and a real one would set the value.
- *lent*: another program is measuring the disk; see *AcquireDisk*.
- *released*: the host is released, and the value applies after a reload.
- *observing*: sliced only observes, and the value applies once the mode is *protect*.
- *resolving*, *path-missing*, *path-unresponsive*: the disks beneath the path are
  not known yet, are not there, or gave no answer in 5 seconds.
- *not-mounted*: nothing is mounted on the path's mount point.
- *slice-inactive*, *not-running*: the slice, or another target, is not running.
- *slice-frozen*: it is frozen.
- *no-processes*: the service is active without a process; name what it starts.
- *not-set*: *Protect=* protects no memory, because someone else has set *MemoryLow=*.
- *weights-not-enforced*: IOCost is off on the disk that the value is for, or on all disks.
- *oomd-not-running*: the key needs systemd-oomd.
- *unknown-to-systemd*: the key is one of systemd-oomd's, which cannot act on a container of LXC, Incus or Proxmox.
- *standing-back*: in the *Protection* of *slicectl status*, a ceiling has not helped
  with the disk's present load.

For members:

- *restart-needed*: it still runs in another slice.
- *not-running*: it will start in this one.
- *no-processes*: it is active without a process; assign what it starts.
- *unit-not-found*: it is not installed, or is masked.
- *slice-masked*: the slice, or one above it, is masked. No service could start there, so it is left where it is, and a call that assigns it is refused.
- *not-enabled*: sliced.service is not enabled.
- *daemon-reload-needed*: systemd has not read the assignment.

## overridden

Another value wins over this one.

- *set-in-systemd*: a unit file, a drop-in or *systemctl set-property* sets the key.
- *set-by-runtime*: a container's runtime, or anyone else, has written the value straight to the kernel.
- *superseded*: another part of the policy leaves this value nothing to do, and the message names it. For example, *CostModel=*
  wins over *Solution=*, and *Headroom=* means nothing without *AutoTune=yes*.
- *manage-no*, *udev-opt-out*: the disk has *Manage=no*, or the udev property SLICED_MANAGE=0.

## unsupported

This host or this disk cannot enforce the value.

- *cgroup-v1*, *controller-missing*, *iocost-missing*, *kernel-feature-missing*:
  the host lacks the hierarchy, the controller, IOCost or the key's file.
- *root-slice*: the root cgroup has no such file.
- *filesystem-unsupported*: the path lies on a file system whose I/O does not pass the io controller.
- *stacked*, *multipath-member*: sliced controls the device below or above this one instead.
- *not-blk-mq*, *nvme-multipath*: the kernel cannot run IOCost on this kind of disk.
- *pseudo-disk*: sliced skips such a device, unless a section names it.
- *no-medium*: the disk's size is 0.
- *solution-unknown*: the hardware database has no such solution for the disk.

## failed

The value should be in force and is not.

- *apply-failed*: systemd or the kernel has refused it, or sliced could not record the old value.
- *read-back-differs*: the value was accepted, but the kernel has another.
- *second-writer*: another program keeps changing it, so sliced puts it back less and less often.
- *controller-disabled*: the slice does not have the controller.
- *below-current-use*: the memory limit needs force, or applies once use has
  fallen below it.
- *needs-force*, *stops-disk*: the value is unsafe, and is skipped.
- *conflict*: a stricter path of the same layer lies on the same disk.
- *disk-stuck*: a change of the disk's settings, sliced's or another's, has not returned in 5 seconds.

# FINDINGS

A finding is something about the host or the policy that its operator should know. An error makes the service degraded.

## Errors

- *cgroup-v1*, *io-controller-missing*, *memory-controller-missing*: what the host lacks.
- *config-invalid*: a config file is broken. It is only a warning if the policy from before is still in force.
- *conflict*, *needs-force*, *value-skipped*, *too-many-slices*: see *sliced.conf*(5).
- *still-assigned*: only from *UnassignUnits*, when a file assigns the service. It is a
  note if the defaults do.
- *still-protected*: only from resetting *Protect*, when a file or another target says yes.
- *protection-overcommitted*: the protections add up to more than there is. It can also be a warning; see *sliced.conf*(5).
- *setting-failed*, *setting-unsupported*, *disk-failed*: a slice's setting, or a
  disk, is in that state.

## Warnings

- *iocost-missing*: the kernel has no IOCost, so weights count only among moving caps.
- *pressure-unavailable*: PSI is off.
- *pressure-trigger-refused*: PSI is on, but the daemon may not ask to be woken by it.
- *reboot-pending*: *slicectl migrate* has changed the next boot's arguments.
- *notify-failed*: a command of *[Notify]* has failed or taken too long, so a notice was lost.
- *incidents-damaged*, *incidents-unreadable*: when the daemon started, a file of incidents was damaged or could not
  be read, so some may be missing.
- *cgroup-v1*: with a subject, a slice's setting that v1 cannot enforce.
- *protection-not-recursive*: the cgroup mount lacks memory_recursiveprot.
- *bfq-with-iocost*: both share out one disk.
- *buffered-writes-escape*: the cap holds only for direct writes.
- *journal-stall*: the cap can stall others' fsync() on ext4.
- *path-unstable*: the node may be another disk after a reboot.
- *matches-every-disk*, *matches-no-disk*: a section has no *Match* key, so its model
  goes to no disk and its other keys to all.
- *slice-name-suspicious*: the name looks like a typo for a well-known slice.
- *value-suspicious*: a number seems to lack its suffix, as with memory below 1 MiB or a
  latency target of a second or more.

These reasons are also warnings, with the same meaning: *daemon-reload-needed*,
*filesystem-unsupported*, *kernel-feature-missing*, *limited-by-ancestor*,
*no-processes*, *not-enabled*, *not-mounted*, *nvme-multipath*, *slice-frozen*,
*oomd-not-running*, *path-missing*, *path-unresponsive*, *solution-unknown*,
*slice-masked*, *superseded*, *unit-not-found* and *weights-not-enforced*.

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

A call that fails returns one of these errors. Each name starts with *org.sliced.Sliced1.Error.*

- *InvalidName*: the argument is not a valid name for a target.
- *InvalidSetting*: a key is unknown, or its value or type is wrong.
- *InvalidConfig*: a file is broken, or a reload found an error.
- *Conflict*: the call would make the policy contradict itself, or overcommit
  *MemoryMin*.
- *NeedsForce*: the value could lock you out or looks like a typo, so it needs the option *force*.
- *Overridden*: another file sets the key; the message names it.
- *Released*: nothing can be set or reset until a reload. A call that has held up a release for 5 seconds gets this error too.
- *NoSuchSlice*: the policy does not name it or, for pressure and a freeze, it is not running.
- *NoSuchDisk*: no whole disk of that name is present.
- *NoSuchWatch*: this connection has no such watch.
- *NoStableIdentity*: the value is persistent, but the disk has nothing by which sliced could tell it from another after a reboot.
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
- *set-persistent*: the same for persistent ones, and *SetMode* and *Notify*.
- *manage-disks*: *SetDiskPolicy*, *ResetDiskPolicy* and *AcquireDisk*. Persistent
  values need *set-persistent* as well.
- *reload*, *release*: the methods of those names.

A refusal, or no answer from polkit, is *org.freedesktop.DBus.Error.AccessDenied*.
If a password would help and the call allows no prompt, the error is
*org.freedesktop.DBus.Error.InteractiveAuthorizationRequired*.

# QUOTAS

sliced limits what one user can ask of it, so that nobody can keep it from its work.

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
