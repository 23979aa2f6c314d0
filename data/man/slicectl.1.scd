slicectl(1) "sliced"

# NAME

slicectl - look at and change sliced's resource control

# SYNOPSIS

*slicectl* [_OPTION_...] [_VERB_ [_ARGUMENT_...]]

# DESCRIPTION

*slicectl* shows what *sliced*(8) is doing, and changes its policy. That manual explains slices, weights, protection, cost models and ceilings.

Anyone may look. A change needs root, or the consent of polkit. If polkit wants a password and standard input is a terminal, *slicectl*
starts *pkttyagent*(1) to ask for it.

A _TARGET_ is a service, a template or a scope with its suffix, as in nginx.service or
postgresql@.service, a container, as in *container:*_NAME_, or a virtual machine, as in *vm:*_NAME_. Any other name is a slice. The keys and their
values are those of *sliced.conf*(5). A _DISK_ is a whole
disk's kernel name, its node or a link to it.

Each setting has a *state*, such as enforced or pending, and often a *reason* for it. *org.sliced.Sliced1*(5) explains them all.

On a terminal, text is wrapped to fit, and the columns of a table that do not fit follow each row as text. In a pipe, each entry of a list or a table stays on one line.
The summaries of *status*, *report* and *plan* are wrapped at 80 columns there.

# VERBS

## Looking

*status*
	Says whether the disks, the memory of your services and logging in are protected, *PARTLY* protected or *NOT* protected, with the cause and the fix.
	The verdict takes in what is stacked on each disk, its file systems, the kernel, the swap and containers outside systemd's units, by the same rules as *doctor*.
	A disk is partly protected if only some of the I/O on it escapes. Network file systems are listed as *network-mounts*.

	It goes on with what is happening now, the number of episodes in the last day, any errors and warnings, and the next step to take. That fits one screen, and what matters
	least is left out if need be. *--full* shows each cause with its fix, the open incidents, the tables of slices and disks, and all findings. This is the default verb.

	With *--brief* it prints one line, whose format is stable for scripts and is never translated:

	_HOST_ _STATE_ _PROTECTION_ *now=*_COUNT_ *last-day=*_COUNT_

	The state is *active*, *degraded* or *released*. The protection is *protected*, *partly-protected*, *unprotected* or *observing*. The counts are of the episodes that are going on and of
	those in the last day, without minor ones. While the daemon is stopped, the whole line is "_HOST_ *not-running unprotected*". If the daemon or the bus
	does not answer, it is "_HOST_ *no-answer unknown*".

*report*
	Sums up the last day on one screen. It has an entry for each cause of trouble, and those that matter most come first. An entry tells who was hurt and for how long, what sliced did or
	would have done, and which command to run next, if any would help. The report then says for each disk, the RAM and the CPUs whether they are too small or a neighbour has filled them.

	*--full* leaves nothing out, and adds the minor episodes. Root can use it while the daemon is stopped. *sliced*(8) explains episodes and the verdicts.

*slices* [_TARGET_...]
	Shows for each setting what the policy wants, where that comes from, and what the kernel really has. It also shows whether each assigned
	service runs in its slice yet.

*disks* [_DISK_...]
	Shows what enforces weights on each disk, and where its model comes from. It
	also shows what *AutoTune=* is doing, and the capacity that it has found. For
	a named disk it adds its settings, and the values that the *Match* keys are compared with.

*pressure* [_TARGET_...]
	Shows how much of the last 10 seconds each target has waited for a CPU, for memory and for I/O. Without a target, it shows
	the host and all running targets of the policy.

*top* [_DISK_]
	Shows live who uses a disk and who waits. It needs cgroup v2, and neither the
	daemon nor root. See TOP.

*incidents* [_TARGET_]
	Lists who has hurt whom, the oldest first, with a line for each incident. With a target,
	it lists those in which that is the victim or a culprit, or holds one. If only one
	incident is chosen, it also draws the victim's stall and the culprit's share over time.
	Root can use it while the daemon is stopped. *sliced*(8) says what counts as an incident.

*metrics*
	Prints metrics in Prometheus's text format. See METRICS.

## Being told

*notify*
	Shows the settings of *[Notify]*; see *sliced.conf*(5). With *--test* it has the daemon run each command with a test message, and with *--report* with the report of the
	last day. It waits for the commands, and fails if one does or if none is set. Sending needs the same rights as a lasting change.

## Trying it first

*mode* [*observe*|*protect*]
	Prints the mode, or switches it at once and across reboots. With *observe*, sliced takes back what it has set and only watches; see OBSERVING in *sliced*(8).
	Root can set the mode while the daemon is stopped, so that a trial begins with the first start. *--dry-run* shows the plan for that mode. A released host has to be reloaded before it can switch to *protect*.

## Changing

A change takes effect at once. It also outlasts a reboot, unless you give *--runtime* or *--for*. The last line of the
output says whether anything has changed.

*slicectl* refuses a name that stands for nothing on this host, and says which one you may have meant. That covers a service that is not
installed, is masked, or is an empty shell like Debian's postgresql.service, and a scope or a container that does not exist. It also covers an
instance that neither runs nor is enabled, if its template has others that do, or has such a shell. Add *--force* to prepare for something that comes later. A service
that merely does not run needs no force, and its values are pending until it starts.

A path that does not exist is refused if one with nearly that name does. Otherwise *slicectl* stores the change and exits with 1, because the change
has no effect yet.

*protect* _TARGET_...
	Gives the target priority for I/O, memory and the CPUs without restarting it, and shows the values
	that sliced has chosen for that. It is the same as *set* with *Protect=yes*; see *sliced.conf*(5).

*unprotect* _TARGET_...
	Takes back *protect*, and with it all of those values. It fails if a config file or
	another target still protects one of them.

*background* _TARGET_...
	Makes the target yield the disks, the CPUs and the page cache to all other work, where it runs and without restarting it. It is the same as *set* with
	*Background=yes*, and *reset* _TARGET_ *Background* takes it back.

*set* _TARGET_ _KEY_=_VALUE_...
	Sets the keys, and shows what the kernel then has. If one of them is refused, none is set. Paths and
	services are added to those that a key already has. An empty value tells sliced to leave the key alone.

	A name without a suffix means a slice. If there is no such slice, but a service or a container has that
	name, *slicectl* refuses, because you have most likely meant that one. Add ".slice" if you do want a new slice.

*reset* _TARGET_ [_KEY_...]
	Takes back what *set* and *assign* did to these keys, or to all, so that the
	config files and the defaults apply. With *--runtime* it takes back only
	runtime values, and with *--temporary* only those that would expire.

*set-disk* _DISK_ _KEY_=_VALUE_..., *reset-disk* _DISK_ [_KEY_...]
	Do the same for a disk, which has to be present.

*assign* _UNIT_... _SLICE_
	Places services in a slice, from their next start. It is the same as *set* with
	*Units=*.

*unassign* _UNIT_...
	Takes back *assign* for these services only. It fails if a config file still
	assigns one of them.

*reload*
	Applies the config files, and ends a release. *systemctl reload sliced* runs
	this.

*release*
	Gives units and disks the values that they had before sliced, and removes
	the services' drop-ins. This lasts until *reload*, a reboot or enabling sliced
	anew; restarting the daemon does not end it. Root can release while the daemon is stopped.
	If it takes more than 15 seconds, *slicectl* lists what is left and exits with 1, and the daemon carries on.

## Running a command

*run* [*--*] _COMMAND_ [_ARGUMENT_...]
	Runs a command that gets all of a disk or a CPU while nobody else wants it, and yields
	otherwise. The command takes the place of *slicectl*, so it keeps the terminal, the
	environment, the signals and the exit status. It has the idle class of *ionice*(1).

	A service's own command stays in that service, so that *journalctl -u*, *systemctl status*, *systemctl stop* and incidents treat it as ever. It runs under
	SCHED_IDLE, and the service has the least weights for as long as it runs, unless the service has weights of its own. A command is a service's own if it is the
	main process, if the service is of *Type=oneshot*, or if nothing else runs there but shells and wrappers such as *flock*. For the CPUs,
	the service yields only within its slice. To have it yield to other slices too, *assign* it to background.slice.

	Any other command gets a scope of its own, so that its caller does not yield along with it. That covers a login, cron, a daemon and a daemon's
	*ExecStartPre=*. So does *-p*, whose values end with the scope. What the command writes to the caller's journal still appears under the caller's unit.
	Stopping the caller's service or terminating its session ends the command too.

	Root's scope lies in background.slice. Other users need no password, but their scope stays in the slice that they come from, so that the limits of that slice
	still hold. It has the least weights there. The same goes for a service's own command with *-p*, whose scope is named after the service.

	If the caller's unit has a limit or a restriction of its own, such as *MemoryMax=* or *IPAddressDeny=*, the command gets no scope, because it would
	escape that. The same happens, with a warning, if it cannot be moved. It then gets only the idle class and a nice value of 19, and within a daemon that has such
	a limit only the nice value. With *-p*, *slicectl* does not run it at all in these cases.

## Pausing

*freeze* _TARGET_ *--for*=_TIME_
	Stops all processes of a running target for this time, which may be up to 24 hours. They then carry on where they were. Freezing the target
	again sets a new end. *sliced*(8) says what cannot be frozen, and what ends a freeze early.

*thaw* _TARGET_
	Ends sliced's freezes of the target and of the units within it.

## Measuring

Both verbs need root, the daemon, fio and a quiet disk, which they saturate. See
MEASURING.

*calibrate* _DIR_|_DISK_
	Measures what the disk can do, and finds the ceiling at which weights hold on it. It saves both as a
	drop-in and reloads the config. It takes up to 3 minutes, and 75 seconds more
	with *--memory*.

*verify* _DIR_
	Measures what the policy in force delivers on the disk, in about a minute,
	and passes or fails each figure.

## Diagnosing

These need neither the daemon nor root.

*doctor*
	Names what holds a unit back right now. Then it lists what keeps settings from
	working or makes I/O slow, the most severe first. Each finding comes with its evidence and its fix. It only reads, and watches the
	host for one second, so run it while the trouble lasts. See DOCTOR.

*explain* _TARGET_|_PID_ [_PATH_]
	Shows the rank of a running target, cgroup or process and the reason for it, and what it gets on the disks beneath the
	path, or on all disks: its share of each disk, its caps, and its
	memory protection and limits. For each, it names what enforces it, or the
	reason why nothing does. The share is the least that it gets, which is when all other running units want the whole disk too.

*probe* _DIR_
	Finds out why small writes to a directory are slow. It writes 4 KiB blocks directly and one at a time, for 5 seconds, to a
	scratch file of at most 256M. It prints their throughput and latency, and fails if the throughput is under *--min*.

	It then names the cause. That is a *cap* on its own cgroup, *contention* with other work, an *iocost* model that holds back a
	mostly idle disk, or else the *device* itself. To probe as a service would, start it with *systemd-run -P --slice=*_SLICE_.

## Leaving cgroup v1

*migrate*
	Lists what would break, shows the new kernel command line and, once
	confirmed, hands it to the boot loader. It needs root and no daemon, and never
	reboots. See MIGRATING.

## Checking a config

Both verbs work without the daemon. They resolve the policy's paths themselves, so a
dead mount blocks them.

*check* [_FILE_...]
	Checks the host's config together with the changes that *set* has stored. If you name files, it checks those instead, on top of the defaults, and
	"-" is standard input. It prints the merged policy in config syntax, with sizes in bytes. What it finds wrong goes to standard error.

*plan*
	Says in a few sentences what enabling or reloading would change on this host. *--full* shows a table of each value instead.

# OPTIONS

A verb refuses an option that does not apply to it.

*--json*
	Prints JSON. Every verb except *run* takes it, but not together with *--hwdb* or *--output*.

*--full*
	Leaves nothing out, and shows the tables. For *status*, *report* and *plan*, and for the dry runs of *mode*, *reload* and *release*.

*--brief*
	For *status*: prints one line. Give only one of *--brief*, *--full* and *--json* there.

*--runtime*
	Changes only until the next boot. For *set*, *reset*, *set-disk*,
	*reset-disk*, *protect*, *unprotect*, *background*, *assign* and *unassign*.

*--temporary*
	For *reset* and *reset-disk*: ends what was set with *--for*, and leaves the rest.

*--for*=_TIME_
	Makes a runtime change that expires after this time span. The value from before
	then returns. For *set*, *set-disk*, *protect*, *background* and *assign*. For *freeze*, it is how long the freeze lasts.

*--dry-run*
	Shows the difference and changes nothing. For the verbs under "Changing", and for *mode* and *migrate*. With
	*reload* it is *plan*. With *calibrate* it stops after the first checks.

*--force*
	Overrides a refusal. *set* and *run* then accept a value that could lock you out, as with *Force=* in *sliced.conf*(5).
	*set*, *protect*, *background* and *assign* accept a change that has no effect yet. *calibrate* and *verify* measure even on a busy disk,
	although a spoiled calibration is only printed. *migrate* goes on in spite of errors.

*-p*, *--property*=_KEY_=_VALUE_
	For *run*: gives the command any key of a *[Unit]* section that systemd knows too, and may
	be repeated. Users other than root may give limits, but no cap under 1M bytes or 50
	requests a second. They may give weights up to 100, and only within their own user's slice.

*-a*, *--all*
	For *disks*: also lists devices of size 0, as the JSON always does.

*-H*, *--host*=[_USER_@]_HOST_[:_PORT_]
	Runs the verb on another host, through *ssh*(1) and the *slicectl* that is installed there. Files and paths are those of that host. The exit status is the verb's, or 255 if ssh fails.
	In a loop over hosts, it reads standard input only for *run* and for the file "-".

*-y*, *--yes*
	Answers prompts with yes. *calibrate* and *verify* ask only on a terminal.
	Without a terminal, or with *--json*, *migrate* needs this option.

*--no-ask-password*
	Fails where polkit would ask for a password.

*-h*, *--help*, *--version*
	Print the usage, of a verb if one is given, or the version.

For *top*:

*-b*, *--batch*
	Prints every row as plain text. This is the default without a terminal.

*-d*, *--delay*=_TIME_
	The time between updates, from 100ms to 1h. The default is 1s.

*-n*, *--iterations*=_COUNT_
	Ends after so many updates, or never for 0. In batch mode the default is 1.

*--sort*=_ORDER_
	*time* (the default), *iops*, *bytes*, *memory*, *pressure* (the worse of memory
	and I/O) or *name*.

For *incidents* and *report*:

*-S*, *--since*=_TIME_, *-U*, *--until*=_TIME_
	Choose the incidents that were going on at any time in this span. Times are written as for
	*journalctl*(1): "2026-03-14 03:00", "03:00", "yesterday", "now", "-2h" or "2h ago".
	They are local, unless they end in "UTC". Without *--since*, a report covers the 24 hours before its end.

For *incidents*:

*--id*=_NUMBER_
	Chooses one incident.

*-f*, *--follow*
	Shows the last 10 incidents, or all that *--since* chooses, and then each one as it begins and as it ends. It goes with neither *--id* nor *--until*.

For *notify*:

*--test*, *--report*
	Send a test message, or the report of the last day.

For *metrics*:

*-o*, *--output*=_FILE_
	Replaces this file in one step, instead of printing.

For measuring:

*--solution*=_NAME_
	Makes *calibrate* apply this solution as a fixed ceiling. Without it, the result
	is a starting point for *AutoTune=yes*.

*--iops*=_COUNT_, *--bps*=_RATE_
	Tell *calibrate* what a cloud volume promises once its burst credits are spent. It lowers
	the model to these figures, and saves it for this disk alone. They must be at least 10 and 1M.

*--allow-thin*
	Measures on an LVM thin or snapshotted volume. Check first that its pool has room
	for the scratch file.

*--thorough*
	Calibrates for up to 25 minutes, the first 5 of them writing, for large write
	caches and unsteady disks.

*--no-save*
	Prints the drop-in, and neither saves nor applies it.

*--hwdb*
	Prints the calibration as an entry for systemd's hardware database, and
	nothing else on standard output. It saves nothing.

*--memory*
	Also measures how a service that depends on its page cache fares beside a leak. The two get at most
	256M of RAM, or a third of a smaller host's. They get as much swap, if the host has twice that free.

*--compare*
	For *verify*: repeats the measurements with IOCost and BFQ off.

*--min*=_RATE_
	For *probe*: the least throughput that passes, in bytes a second. The default
	is 1M.

For *migrate*:

*--io-memory-only*
	Moves only io and memory to v2, and leaves the host hybrid.

*--undo*
	Restores the command line as it was before any migration. It fails on a loader
	whose config slicectl does not edit.

# TOP

Each figure covers the time since the last update. The lines below the title name
a unit that is stalled, and the likeliest cause, as an incident would. While the daemon holds a flood back,
the line for I/O says that instead, and so do those for the cache and the CPUs. A process that waits for asynchronous I/O does not count as stalled.

The table of disks shows what enforces weights on each, its traffic, and how much of the time it is busy. *VRATE* is IOCost's ceiling,
as a share of the cost model, or *held* while sliced holds a flood back on the chosen disk. A disk that shows *profile* has neither a model of its own nor *AutoTune=yes*, so weights do little there.

The table of slices and units shows their I/O on one disk, which is marked ">". That is the disk that you have named, or else the busiest. Its columns are:

*STALLED*
	The share of the time in which some task waited for a CPU, memory or any disk.

*TIME*
	*HAS* is the share of the disk's time that it takes. *DUE* is the share that the weights give
	it among those that use the disk now. It may have more while others want less.

*IOPS*, *BYTES/S*
	Its reads and writes together. If it has a cap, the column shows only the reads (*r*) or the writes (*w*), whichever come nearer
	to their cap, followed by that cap.

*MEMORY*
	Its use, and its own effective *MemoryLow* or *MemoryMin*.

The graph shows its share of the disk over time. A terminal of 94 columns or more gets a second graph for its stall. If the rows do not
fit, those that rank lowest are left out. ".service" is left out of names, and a
container or a pod has its own name.

The first letter of an order sorts by it. *d* turns to the next disk, *a* follows
the busiest again, and *q* quits.

# METRICS

*sliced-metrics.timer* writes them every 30 seconds to
_/var/lib/prometheus/node-exporter/sliced.prom_, for node_exporter's textfile collector.
For another file, set *Environment=METRICS_FILE=* in a drop-in of
sliced-metrics.service. _/usr/share/sliced/prometheus-alerts.yml_ has alert rules, and
_grafana-dashboard.json_ beside it is a dashboard to import into Grafana.

The name of each metric starts with *sliced\_*, which this list leaves out. Names and labels stay the same in later releases, and
*org.sliced.Sliced1*(5) explains the values of the labels. A metric is absent if the kernel does not report its figure.

*up*
	Whether the daemon answers. If not, this is the only metric, and the exit status
	is still 0.

*info*{version, cgroup_mode}, *state*{state}
	The first is always 1. The second is 1 for the state that the service is in, and 0 for the others.

*mode*{mode}
	It is 1 for the mode that the service is in, which is *protect* or *observe*, and 0 for the other.

*protected*{resource, disk}
	Whether each item at the top of *status* is fully protected. The resource is io, memory
	or login. While sliced only observes, it is 0.

*findings*{severity, reason}, *settings*{slice, key, state, reason}, *members*{slice, state, reason}
	How many findings, settings and assigned services there are of each kind. The label _slice_ can name any target.

*incidents_total*{resource, cause}
	How many incidents have ended since the daemon started.

*incidents_open*{resource, cause, outcome, victim, culprit, action}
	How many incidents are going on, which is at most 64.

*memory_exhaustion_timestamp_seconds*{unit}
	When a slow leak in this unit is expected to have used up the memory. It exists only while sliced warns of that.

*oom_kills_total*{killer}
	Kills by the *kernel* since the boot, and by *systemd-oomd* since the daemon started.

*units_omitted*
	How many services and containers have no metrics, because of the bound below.

For each running slice of the policy:

*slice_stalled_seconds_total*{slice, resource, kind}
	The time in which some of its processes were waiting (*some*), and in which all of them were (*full*).

*slice_io_weight*, *slice_memory_bytes*, *slice_memory_protected_bytes*, *slice_memory_max_bytes*{slice}
	The values that the kernel has. The protection is what remains after the limits of the slices above it.

*slice_io_requests_total*, *slice_io_bytes_total*{slice, disk, direction}
	Its reads and writes on each disk that it has used.

*slice_io_cost_seconds_total*{slice, disk}
	The disk time that IOCost has charged it. A slice that uses all that the ceiling allows is charged one second each second.

For each running service, container and pod, and each other target that stands for one unit.
At most 200 are reported: first those that the policy names, and then those with the most memory. Each
has up to 12 series, and 6 more for each of the 4 disks that it has used most, which makes at most 7200.
Services whose name is new at each start are left out, such as those of *systemd-run*(1).

*unit_stalled_seconds_total*{unit, resource, kind}, *unit_memory_bytes*{unit}
	As for a slice. A container's label is *container:*_NAME_, and a virtual machine's is *vm:*_NAME_.

*unit_io_requests_total*, *unit_io_bytes_total*{unit, disk, direction}
	As for a slice.

*unit_io_max_bytes_per_second*{unit, disk, direction}
	The tightest cap on its bandwidth, its own or a slice's, if there is one.

*unit_memory_max_bytes*, *unit_memory_limit_events_total*, *unit_oom_kills_total*{unit}
	The lower of its *MemoryHigh* and *MemoryMax*, how often it has run into them, and how many of
	its processes the kernel has killed.

*unit_cpu_seconds_total*, *unit_cpu_throttled_seconds_total*{unit}
	The CPU time that it has used, and the time for which its quota has stopped it.

For each disk:

*disk_info*{disk, model, class, model_source, weight_control}
	Always 1. Its labels describe the disk.

*disk_enforced*{disk}
	For a managed disk, whether its state is enforced.

*disk_busy_seconds_total*{disk}
	The time with a request in flight. The kernel's counter wraps after 49 days.

*disk_vrate_ratio*, *disk_vrate_at_floor*{disk}
	IOCost's ceiling as a share of the cost model, and whether the kernel has lowered it as far as the QoS allows.

*disk_activity*{disk, activity}, *disk_holds_total*{disk}
	For a managed disk: whether sliced is *watching*, *holding* or *standing-back*,
	and how many ceilings it has set.

*disk_held_bytes_per_second*{disk, unit, for_unit}
	What a flood gets while sliced holds it back. The label _for_unit_ names the victim.

# DOCTOR

Each finding is an error, a warning or a note, and a healthy host has only notes. These are the reasons that *doctor* can give.

It begins with what is holding a unit back right now:

- *raid-sync*: an md array is being checked or rebuilt.
- *stalled-at-cap*, *stalled-at-memory-limit*, *stalled-at-cpu-quota*,
  *tasks-limit*: a unit is at a limit, whoever has set it.
- *killed-at-memory-limit*: the OOM killer has struck a unit with a *MemoryMax=* in the
  last hour. This needs access to the journal.
- *disk-hog*, *memory-shortage*: a unit waits because of another, as in *top*.

The host:

- *cgroup-v1*, *cgroup-hybrid*, *io-controller-missing*,
  *memory-controller-missing*, *iocost-missing*, *protection-not-recursive*,
  *pressure-unavailable*, *pressure-trigger-refused*, *reboot-pending*: as in *org.sliced.Sliced1*(5).
- *boot-argument-stale*: a unified host is still asked to boot with v1.
- *kernel-old*: Linux is older than 5.15. On RHEL it is a note.

The policy:

- *not-running*, *not-enabled*, *released*, *config-invalid*: sliced does not apply
  it.
- *observing*: a note that this is a trial. What would weaken a protection, such as a thin pool or a lack of swap, is then only a note too, and placement is not checked.
- *value-skipped*: the config has an unsafe value.
- *overridden*: another file sets a key.
- *second-writer*: another program keeps changing a value. Only the running daemon can tell.
- *rival-manager*: rd-agent, uresourced or cgred runs.
- *setting-not-enforced*, *disk-failed*: a setting or a disk is not under control, and the finding says why.

Disks:

- *weights-not-enforced*, *nvme-multipath*: neither IOCost nor BFQ is at work.
- *bfq-with-iocost*, *bfq-weight*: the BFQ scheduler shares the disk out, together with IOCost or alone.
- *weight-under-implied-slice*: a slice has a high weight only within a parent that
  exists because of a dash in its name.
- *weight-only-for-bfq*: a container's runtime has given its weight to BFQ alone.
- *iostats-off*: _queue/iostats_ is 0, so *AutoTune=* cannot see a flood.
- *class-profile*: the disk has neither *AutoTune=yes* nor a model of its own.
- *writeback-throttling*, *io-cap*, *io-latency*: another throttle acts beside
  IOCost.
- *vrate-at-floor*: the disk is slower than its model, so the ceiling stays at the QoS's *min*.
- *vrate-at-ceiling*: the disk is faster than its model. The ceiling holds work back while the disk is mostly idle.

File systems that are mounted for writing:

- *filesystem-unsupported*: it is ZFS, FUSE or a network file system, whose I/O the kernel cannot share out.
- *buffered-writes-escape*: buffered writes are not charged to their unit. That is so on some file systems, on ext4 with
  data=journal, and on cgroup v1.
- *stack-loses-owner*: it lies on parity RAID, dm-integrity, dm-cache, dm-writecache, VDO, bcache or DRBD, which forget whose a request is.
- *stack-shares-queue*: it lies on dm-thin, or on dm-crypt without no_write_workqueue, where a victim's writes wait behind a flood's.
  Both findings are also given for such a device that is not mounted, unless it is read-only or a swap area. They are notes where moving caps are known to make up for the layer.
- *stacked*: it lies on another device-mapper or md device, which may do so.
- *sync-discard*: btrfs discards synchronously.

Memory:

- *limited-by-ancestor*: a unit gets less protection than it asks for, because a slice above it has too little.
- *protection-overcommitted*: the protections add up to more than the RAM, or to more than their slice has.
- *swap-small*, *swappiness-low*: swap is under 30% of RAM, or swappiness under 60.
  With next to no free swap, or with swappiness 0, a leak takes the services' page cache.
  A swap limit on system.slice or workload.slice counts too. A Kubernetes node is asked for memory limits instead of swap.
- *memory-low-weak*: the kernel uses the multi-generational LRU, and the free swap on disks is under a tenth of the RAM, so a leak can take a
  service's page cache.
- *swap-uncontrolled*: swap lies on a disk where nothing enforces weights.
- *oom-killers-compete*: two of systemd-oomd, oomd, earlyoom and nohang run.

Placement:

- *service-unprotected*: a well-known database or queue runs in system.slice.
  *Protect=no*, or assigning it to system.slice, says that this is meant.
- *containers-unprotected*: containers run in system.slice, and nothing has *Protect=yes*.
- *containers-outside-units*: containers of a runtime with the cgroupfs driver run. sliced keeps no memory for
  them, and sees no flood or leak between them.
- *restart-needed*: a service has not been restarted since it was assigned to a slice. For those that the defaults
  assign, it is a note.
- *ssh-sessions-critical*: logins stay in sshd's cgroup.

What no cgroup setting cures:

- *powersave-governor*: the CPUs are set to save power, which makes them slow to speed up.
- *deep-idle-states*: CPUs enter states that take 100 microseconds or more to leave.
- *power-profile*: power-profiles-daemon is not on performance.
- *system-time*: a busy unit spends most of its CPU time in the kernel.

# MIGRATING

## What it lists

Before it changes anything, *migrate* warns of what would stop working on cgroup v2:

- *old-runtime*: a runtime is too old for v2. It takes at least Docker 20.10, containerd 1.4, runc 1.0.0-rc91, podman 2.0,
  CRI-O 1.20, the kubelet 1.25, LXC 4.0 or libvirt 5.5. *migrate* runs each with *--version* to find out.
- *v1-setting*: a unit file has a *BlockIO* key, *MemoryLimit=* or *CPUShares=*. The warning gives the v2 spelling.
- *v1-user*: something other than systemd uses v1, such as a unit, _/etc/fstab_ or _/etc/cgconfig.conf_.

If _/etc/fstab_ has a mount that would stop the boot, that is an error, and *migrate* goes on only with *--force*. It cannot see into
containers, where an old JVM or systemd may need v1.

With *--io-memory-only*, the I/O and memory limits of units and containers would stop working. So each of them is an
error, *limit-lapses*, and so is a kubelet. *sliced*(8) says what works on such a host.

## The arguments

*migrate* adds *systemd.unified_cgroup_hierarchy=1* to the kernel command line, or *cgroup_no_v1=blkio,memory* with *--io-memory-only*.
If the kernel has pressure or the memory controller turned off, it also adds *psi=1* or *cgroup_enable=memory*. It
removes the arguments that contradict these, and takes memory, io and pressure out of
*cgroup_disable=*. All other arguments stay. Running it again changes nothing, or finishes a
run that was cut short. Until the reboot, _/run/sliced/reboot-pending_ exists and
*status* says so.

## Boot loaders

*migrate* edits the config of GRUB and of grubby. For other boot loaders it prints the steps.

*grub*
	On Debian and Ubuntu, if GRUB has booted the running kernel. It writes
	_/etc/default/grub.d/zz-sliced.cfg_ and runs *update-grub*; your own files stay
	as they are. If that fails, or the first menu entry does not get the
	arguments, the file is taken back. The file lists the edit in the variables
	*sliced_removed* and *sliced_added*. On Proxmox, the last step is
	*proxmox-boot-tool refresh*, here and with systemd-boot.

*grubby*
	On Fedora and RHEL. It changes all entries, and takes the change back if one
	fails. It refuses where grubby would drop another argument of the same name.
	_/var/lib/sliced/migration_ is the record for *--undo*: a key file with
	*Format=1*, *Removed* and *Added* in *[Record]*, and each kernel's old line in
	*[Before]*.

*systemd-boot*, *raspberry-pi*, *ostree*, *other*
	It prints the steps, changes nothing and exits with 1.

# MEASURING

## Safety

If you give a _DIR_, the jobs use a scratch file in it. The directory must lie on one disk, directly or through LVM or LUKS, and its
file system must allow direct I/O and have 512M free. The file has no name and takes at most a quarter of the free space. *verify* adds a second
file of 128M.

If you give a _DISK_, *calibrate* reads that whole disk and never writes to it. It then has to estimate the figures for writes from those for
reads. A thin volume looks faster than it is in this way, because it answers at once for blocks that were never written.

Each verb first shows the disk, the time and a limit on the bytes that it writes.
It refuses a disk that others keep above 20 IOPS or 2 MiB/s, and an LVM thin or
snapshotted volume, whose pool the file could fill. It cannot tell whether a
virtual disk is thin. On a hard disk, the file's short seeks flatter random I/O.

The daemon leaves the disk alone during the measurement, so other work on it is not protected. However the run ends, even by kill -9, the disk's settings return, and
the scratch file, the scratch slices and fio go away. BFQ is switched off meanwhile,
and the kernel brings it back with its default tunables and *nr_requests*.

## Calibrating

Other work on the disk spoils a calibration, and so does a hypervisor that holds the CPUs back. *calibrate* watches for both. It never
saves a spoiled calibration, and exits with 1 after one.

*calibrate* first measures the six numbers of the cost model, with one job at a time. It writes for at least 15 seconds,
so that a small write cache runs out. It then lets several mixes of jobs compete, and looks for the highest ceiling at which each gets what its
weight gives it and a light reader does not have to queue. That leads to four *solutions*, which trade throughput for isolation:

*bandwidth*
	The highest ceiling at which weights hold among small reads.

*isolated-bandwidth*
	The highest at which they hold in every mix. With *--memory*, it is no higher than what helps
	a service that is paging.

*isolation*
	A lower ceiling, for as long as lowering it still makes the light reader clearly quicker.

*naive*
	The kernel moves the ceiling between 75% and 100% of the model, by latency alone. It isolates least.

The first three are ceilings like that of a bare *CostModel=* in *sliced.conf*(5).
Under any of them, a volume that limits requests and bytes separately loses up to half
of its throughput at middle request sizes; *calibrate* measures how much.

Unless you give *--solution*, the result includes *AutoTune=yes*. The model then only lets
sliced react sooner to a flood, and a lone job keeps the whole disk. Delete that line to
have the ceiling of *isolated-bandwidth* at all times, also while the daemon is stopped.

The result is _/etc/sliced/sliced.conf.d/70-calibrated-NAME.conf_, with the other
solutions in comments; an earlier file is kept as _.old_. It matches the model and
firmware, so it can be copied to other hosts. Virtual disks and those with a
generic model are matched by their identity, in _75-calibrated-NAME.conf_. Where the scheduler is bfq, it also
sets *Scheduler=none*. If a later file or an API call sets this disk's model or
QoS, *calibrate* fails before it measures.

## Verifying

The jobs run in scratch slices below workload.slice and system.slice. With
*AutoTune=yes*, sliced gets 8 seconds to react before the reader is measured.

*split*
	Two saturating jobs share the disk by those slices' weights, within 10%.

*reader-p99*
	Beside a hog, a light reader's p99 in milliseconds is at most 3 times its p99
	alone, plus 1.

*lone-job*
	A lone job keeps this percentage of the raw disk: at least 90% of what the
	QoS's *max* allows. A model that is lower on purpose fails this, as that of a
	volume does while it bursts.

*buffered-cap*
	Buffered writes reach the disk, in MB/s, at most 10% above a scratch cap and
	at half of it or more. The cap is 10 MiB/s, or a third of a slow disk.

*leak*
	With *--memory*: a service with the workload's weight and share of protection
	serves at least 90% of its requests beside the leak. On a host with swap, that
	protection is a *MemoryMin=* as far as the workload's would be one during a leak.

# JSON

With *--json*, the output is one object, with the names and values of *org.sliced.Sliced1*(5). Use it in scripts: the tables may change
between releases, while the JSON only gains fields. Integers take up to 64
bits. A verb that fails before it has a result prints *Error*, with the *name* of a
bus error and a *message*. The message also goes to standard error.

For each verb that changes the policy, *changed* tells whether it has.

*status*
	The manager's properties, with *Slices* and *Disks*: the properties of each
	object. *Protection* lists *resource*, *subject* (the disk), *protected*, *extent*, *reason*,
	*message* and *causes*. The extent is *full*, *partial* or *none*, and *protected* is true only for the first. Each cause has a *reason*, a *message* and
	a *fix*, which is empty if the message has it. Besides the reasons of the daemon and of *doctor* there is *not-placed*. *Incidents* has those of the
	last day, *Episodes* sums them up as *report* does, and *Frozen* is the result of *ListFrozen*.

*report*
	*Host*, *Mode*, *Since*, *Until*, *Episodes*, *Resources* and *Findings*. *Complete* is false if incidents of this span may have been dropped from the record. *Resources* is
	the result of *GetFullness*.

	An episode lists the numbers of its *incidents*, and has one of them as its *id*. It has a *start* and an *end*, which is 0 while it goes on. *times* is how often the cause
	has come, *latest-start* is when it last did, and *duration-usec* covers all of those times. *resource*, *disk*, *cause*, *culprit*, *action*, *intent* and *outcome* are those of its chief incident.

	*victim* is the victim that matters most, and *other-victims* lists the rest. *waited-usec* is how long that victim waited, and *saved-usec* estimates how much waiting sliced has spared it.
	*kills* counts the kills, and *minor* is true for a minor episode. *message* tells it all in words, and *next* is a command to run, or "".

*mode*
	*Mode* and *changed*.

*notify*
	*Settings*, which lists each setting with its source, as text. With *--test* or *--report* it is *Sent* instead.

*freeze*, *thaw*
	*changed*, and *Frozen* as it is afterwards.

*incidents*
	*Incidents*, as *ListIncidents* gives them, and *Findings* about damage to the record. With *--follow*, each line is one incident instead.

*slices*, *disks*
	*Slices* or *Disks* alone.

*pressure*
	*Pressure*: a list of *slice* ("" for the host) with the figures for *cpu*,
	*memory* and *io*.

*top*
	One object for each update. *Disks*: *disk*, *enforced-by*, *busy-percent*,
	*vrate-percent*, and *read-* and *write-* each with *iops* and *bps*. *Disk*: the
	one that the groups' I/O is about.

	*Groups*: *cgroup*, the same four rates, their caps as *read-iops-max* and so on,
	*cpu-*, *memory-* and *io-stall-percent*, *time-percent*, *due-percent*, *memory*
	and *protection*. What is unknown is left out.

	*Blames*: *victim*, *culprit* and *cause*, which is one of an incident's. The first two are
	cgroups, except that the culprit of *raid-sync* is the array.

	*ActivityMessage*: what the daemon is doing on that disk, or "".

	*Holds*: the open incidents in which it holds a unit back on the CPUs or in the cache.

*metrics*
	*Metrics*: *name*, *labels* and *value*.

*set*, *reset*, *set-disk*, *reset-disk*, *protect*, *unprotect*, *background*, *assign*, *unassign*
	The method's result.

*reload*
	The manager's properties, with *changed* and *changes*: how the policy in force
	differs from before.

*release*
	*Released* and *changed*, and *Error* if it has failed.

*check*
	*Valid*, *Findings*, *Slices* and *DiskSections*. The last two list *Name*
	and *Settings*, which hold *key*, *wanted* and the source. *Host* and *Notify* each have one such entry, if the policy has any of their keys.

*plan*, and *mode*, *reload* or *release* with *--dry-run*
	*Mode*, *Changes*, *Findings*, *Slices* (*Name* and *Settings*) and *Disks*. Only
	*Findings* if the config is invalid.

*doctor*
	*Findings*, each also with *evidence* and *fix*.

*explain*
	*ControlGroup*, and *Lineage*: it and its ancestors. *IO*: *path*, *chain*,
	and the *state*, *reason* and *message* of the way to the disks.

	*Rank*: the *rank*, which is *protected*, *service*, *job* or *background*, a *message*, and the *reason*. That is *protect*,
	*workload-slice*, *long-running*, *not-background*, *login*, *cron*, *oneshot*, *timer*, *background*, *background-slice* or *idle-class*.

	*Shares*, for each *disk*: *enforced-by* (*iocost*, *bfq* or *none*), *state*,
	*reason* and *message*; if enforced, also *percent*, the *group* that has it,
	and *levels*, each a *cgroup* with its *weight* and its running siblings'
	*total*.

	*Caps* and *MemoryLimits*: *key*, *disk*, *value*, the *cgroup* that sets it,
	and *enforced-by*, its file.

	*Protection*: *key*, *enforced-by*, *state*, *reason* and *message*; where
	there is any, *set-by*, *value*, *effective* and *shared* (an ancestor's,
	spread over its units by use). Besides the daemon's reasons there is *not-set*.

*probe*
	*Path*, *Chain*, *Passed*, *MinimumBytesPerSec*, *BytesPerSec*, *IOPS*,
	*MedianUSec*, *P99USec*, *LongestUSec*, *OtherIOPS*, *Cause* and *Message*.

*migrate*
	*Loader*; *Automatic*, whether slicectl edits it; *Before* and *After*, the
	default entry's arguments; *Removed*, *Added*, *Steps*, *Findings*, *Applied*
	and *RebootPending*.

*calibrate*
	*Name*, *CostModel*, and the chosen *Solution* with its *CostQoS*.
	*Solutions* lists *name* and *qos*, and *Curve* lists *vrate-percent*; both
	have *p99-usec* and *throughput-percent*. *AloneP99USec*,
	*UncontrolledP99USec*, *MiddleSize*, *MiddleSizeThroughputPercent* and
	*BytesWritten*. *DropIn*, its text; *File*, "" if not saved; *Applied*.

	*Findings* have the reasons *write-cache*, *burst-credits*,
	*promise-not-kept*, *writes-estimated*, *mix-not-isolated*,
	*search-cut-short*, *middle-sizes-lose*, *paging-bounds*, *other-load* and
	*short-seeks*. With *--dry-run*: *Name*, *File*, *LongestUSec* and
	*MostBytesWritten*.

*verify*
	*Name*, *Passed* and *Checks*: *name*, *passed*, *figure*, its *unit* (":1",
	"ms", "%" or "MB/s") and, where they
	apply, the bounds *least* and *most*, and *uncontrolled*.

# EXIT STATUS

*0*
	Success. For a change, every key in the result is enforced, or will be in due
	course, as when a service restarts, a file system is mounted or a trial ends. For
	*reload*, the config was taken, even if the service is degraded.

*1*
	The verb has failed or was refused, or its answer is bad news. That is the case if a changed key has no effect, if
	*check* or *plan* has found an error, and if *status* finds the service degraded or released. It is also the case if a calibration is
	not in force, *verify* or *probe* has failed, *doctor* has found an error or a warning, or *migrate* has left a needed change undone.

*2*
	Wrong usage.

Once *run* has started its command, the status is the command's. It is 127 if there is no
such program, and 126 if that cannot be executed.

# ENVIRONMENT

*NO_COLOR*
	If not empty, turns off colour on a terminal, as does TERM=dumb.

*LANG*, *LANGUAGE*, *LC_MESSAGES*
	Choose the language, in a UTF-8 locale. The one translation, to simplified Chinese, is
	machine-made. Tokens, numbers, JSON, metrics, the journal, written files and the
	messages that the daemon composes do not change.

# EXAMPLES

Move a service out of the way for an hour:

```
slicectl set system-cleanup IOWeight=1 --for=1h
slicectl assign systemd-tmpfiles-clean system-cleanup --for=1h
```

Log who uses the busiest disk, three times:

```
slicectl top --batch --iterations=3 --sort=iops
```

*slicectl* _VERB_ *--help* has an example for each verb.

# SEE ALSO

*sliced*(8), *sliced.conf*(5), *org.sliced.Sliced1*(5)
