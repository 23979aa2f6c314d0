sliced(8) "sliced"

# NAME

sliced - keep a host's important work running under I/O and memory contention

# SYNOPSIS

*systemctl enable --now sliced*

*/usr/lib/sliced/sliced* [*--help* | *--version* | *--lift-ceilings* | *--after-stop* | *--expire*]

# DESCRIPTION

*sliced* is a service that keeps one program from starving the others of disk time, memory or the CPUs.
It needs no config. When a job floods a disk, takes the CPUs or the page cache, or leaks memory, sliced protects the service that
suffers, for as long as the trouble lasts, and records what has happened. You can also let it only watch at first; see OBSERVING.

sliced also applies a *policy*: the weights, protections and limits that you give to slices,
services and containers. It reads every value back from the kernel, and reports whether it is
really in force. *sliced.conf*(5) describes the policy, *slicectl*(1) the client, and
*org.sliced.Sliced1*(5) the bus API.

The host should use cgroup v2, with the io and memory controllers. On any other host sliced
applies what it can, and reports itself as degraded; see CGROUP V1.

# CONCEPTS

Unit
	systemd runs every process in a unit, which is a service or a scope. A login and a container
	are scopes. The kernel counts and limits the processes of a unit together, in a *cgroup*.

Slice
	A slice is a group of units, and may hold further slices. Services run in system.slice
	unless they are told otherwise, and logins run in user.slice.

Weight
	When several units or slices with the same parent want a disk at once, each gets a share of its
	time in proportion to its weight. One that is alone may use all of it.

Protection
	When memory is short, the kernel takes some from every unit. It leaves a unit the amount that
	is protected, for as long as it can take from another.

Cost model
	IOCost is the part of the kernel that enforces weights on a disk. It needs to know how much of
	the disk's time each request takes, and a cost model of six numbers tells it that.

Ceiling
	Weights only work while requests wait in IOCost instead of in the disk's own queue. So IOCost has to
	send the disk a little less than it could take. That limit is the ceiling.

Pressure
	The kernel reports how much of the time the processes of each unit have been waiting for a disk,
	for memory or for a CPU. A unit that waits is *stalled*.

# WHAT SLICED DOES BY ITSELF

On its own, sliced only shares and protects. It never restarts, freezes or kills a unit, and sets no
memory limit, unless you ask for that.

## Ranks

Services come before jobs. sliced finds each unit's rank without any config, and *slicectl explain* shows it with its reason.

Protected
	A target with *Protect=yes*, and whatever runs in workload.slice.

Service
	Any other service, container or virtual machine, users' own services included, and a target with *Background=no*.

Job
	The commands of a login, a service of *Type=oneshot*, whatever cron starts, and whatever a timer starts unless its *Type=* marks it as a daemon.
	A user's manager counts as a whole, and as a job while a terminal or a desktop program holds most of its memory.

Background
	A target with *Background=yes*, whatever runs in background.slice or under *slicectl run*, and the idle class, even with *Background=no*.

While a service needs a notable part of a disk, each job there has a twelfth of its usual weight on that disk. Background work has the least weight
beside any other rank. A protected unit has its lead from its own weights. No rank is ever starved, and one that is alone gets the whole disk.
A unit with an *IOWeight=* that you have set keeps it, and with one above 100 it shares the disks like a service.

A weight only divides the parent's share, so the slices above such a unit yield with it, until a higher rank within them needs the disk. A slice with an *IOWeight=* of yours yields
only for background work, and hostcritical.slice never does.

## Holding a flood back

A ceiling costs throughput, so sliced sets one only while somebody would be hurt without it. For that, a *queue* has to stand in the disk. It does when
requests take twice as long as requests of their size do on the disk at ease, and at least one is waiting on average. A disk that is merely busy has none.

A *victim* is a unit that waits in that queue, while others get notably more than it does for their weights. The *floods* are the largest of those others, and there
may be any number of them. The victims have to lose a twentieth of one thread's time together. A unit does not wait merely because the kernel writes its cache or its memory out.

sliced takes what the disk has just delivered as its capacity. It first lets far less through until the queue has gone, and then sets the ceiling a tenth below the capacity.
If the victims make fewer than four requests a second, it leaves only a quarter of that room. Reads and writes get their own prices. It issues no I/O of its own. From time to time it raises the ceiling for a moment, to see whether the disk can do
more. The ceiling ends 30 seconds after the victims or the floods have last used the disk, so a flood that comes in bursts finds it still there. It ends
within seconds if only the victims run into it.

A capacity under a quarter of what the disk has shown before is never stored, since it most likely comes from a bad moment. sliced tests such
a ceiling again at once, and then after twice as long each time.

A cloud instance often has one cap for all of its volumes. If one disk slows down just as a flood fills another, sliced takes the users of the first for victims of
that flood, and lifts the ceiling again if they do not recover. The incident then names the flooded disk.

If a ceiling does not help, sliced stands back and tries again later. It sets none on a disk whose scheduler is BFQ, against the kernel's own I/O, such as a RAID check,
or against discards, such as those of *fstrim*. *slicectl status* says which unit
is being held for which, or why sliced stands back. *AutoTune=* and *Headroom=* in *sliced.conf*(5) change this behaviour.

A light user also has to wait for each large request that is ahead of it. So on a disk that takes over a millisecond for one, sliced lowers
*max_sectors_kb* to 256 while such a user is at work, and to 64 while it holds back a flood that is swapping. An LVM, LUKS or md device that is set up during that time keeps
the smaller size until it is set up again. A multipath device and its paths always keep their size.

A ceiling has two costs besides throughput. On recent kernels, such as Linux 6.12, each change of it stops the disk's queue for some tens of
milliseconds. And the kernel makes a program that is over its share wait while it submits a request, even with io_uring or AIO, so its event loop stops meanwhile.

sliced reads the counters of a disk that is in use twice a second, so asynchronous I/O, which causes no pressure, is noticed as soon as any other. It looks at an idle
disk when there is I/O pressure, after a unit has started, and every 12 seconds.

## Moving caps

IOCost cannot hold a ceiling on a kernel that lacks it, or on a disk under native NVMe multipath. Nor does it help beneath a layer that passes all writes through one
thread, such as dm-crypt, dm-thin or parity RAID. On such a device, sliced divides the ceiling by weight and rank, and writes each flood's part to its _io.max_ as a *moving cap*
on requests. Light users get none. The kernel lets a cap's requests through in bursts, so the headroom is about twice as large.
A flood of reads is left to IOCost on the disks beneath. The exception is large reads on dm-thin, which splits them so that IOCost would hold them back too far.

A layer that is not known for this gets caps once a ceiling beneath it has left a victim stuck for 6 seconds. If the caps do not help either, sliced stands back.
Only pressure shows that a victim is stuck, so without PSI both happen only if the victim does worse than before.

A moving cap ends with the ceiling or the daemon, and is put back if systemd wipes it. It never replaces a cap on requests that you or a runtime have set for that device,
so sliced has to stand back from a flood that has one.
A layer gets none if it or a disk beneath it has *AutoTune=no* or *Manage=no*. Nor does a unit that is swapping, since all that needs memory would wait for it.

dm-crypt needs no caps if it has the option *no-write-workqueue*. *slicectl status* gives the command and the line of _/etc/crypttab_ for that. sliced never reloads a table by itself.

## Without pressure

If the kernel has no PSI or refuses a trigger, sliced says so, and looks at the host's counters of I/O, reclaim and runnable tasks every 4 seconds. Without PSI, it finds a victim by its
requests in the disk's queue, by the pages that it has to fetch back, and by the time that its threads wait to run. *OnPressure=* then only ends leaks, because only stalls tell whether anything else has helped.

## Protecting from a leak

sliced takes a unit for a *leak* if memory is short and the unit keeps growing. Its page cache does not count, since a
cache grows whenever there is room. If another unit then has to fetch back pages that it has lost, sliced protects the
most memory that this victim has held during the shortage, and a quarter more. The victim also gets a higher weight, so that it
reads its pages back ahead of the leak's swapping.

The protection ends when the leak has ended or given much of its memory back, or when it has stopped growing: after a minute if memory is no longer short, and otherwise after five.
A unit that has stopped growing and fetches a tenth of its growth back from swap is using that memory. It is no leak until it grows again. At most 16 units are protected in this way at a time, and they get only the memory that your own
protections leave. A unit with a *MemoryLow=* of its own keeps that.

Only units with the rank of a service are protected in this way, since whatever a job kept would be taken from them.
To protect a job all the same, use *slicectl protect*.

Many recent kernels, such as that of Debian 13, reclaim memory with the multi-generational LRU. It takes a unit's page cache in spite of
*MemoryLow=* whenever a leak is slow to swap. On such a host, sliced also gives each victim as *MemoryMin=* what it has as *MemoryLow=*, whether that
comes from sliced or from you. A unit with a *MemoryLow=* of its own gets that as soon as the leak is found. sliced does so only while the leak can still swap a tenth of the RAM to a disk, because the kernel would otherwise have to
kill sooner. A swap limit counts wherever it is set: on the leak, on a slice above it, or on a cgroup within it.

If zram is the only swap, the multi-generational LRU takes a service's page cache anyway. On other kernels, sliced pushes the leak into
zram through its _memory.reclaim_, because the victim would otherwise lose its time to compressing the leak's pages.

## The victim of the OOM killer

sliced keeps a history of the memory that cannot be reclaimed: anonymous memory, swap, tmpfs, sockets and the kernel's own. It covers 30 days for the 128
largest units that hold a hundredth of the RAM or 256M. It outlasts a restart of the daemon, and begins anew when a unit restarts.

While less than a quarter of the RAM is available, or less than twice what a unit has just gained, sliced chooses the unit in which the kernel should kill:

- It is the unit that keeps growing, however many processes it has. Of several, one that has gained under a fifth of another's gain and under a twentieth of the RAM does not count.
  Then one that has doubled comes first, and then the fastest.
- A job that holds a tenth of the RAM goes in the place of a service that started less than half an hour ago, since that may only be warming up, or that has gained under a fifth of what the job holds.
- If nobody grows, or only a protected unit does, it is such a job. Without one, a service that holds a tenth of the RAM goes before a protected unit.
- Otherwise sliced leaves the choice to the kernel. It never chooses sshd, the bus, the journal, logind or polkit.

sliced raises the _oom_score_adj_ of that unit's processes from 0 to 987, and their children inherit it. It leaves any other value alone, such as that of *OOMScoreAdjust=* or of a
container runtime. Kubernetes and users' own service managers set such values, so their processes keep the kernel's order. So do those of a unit with *AutoProtect=no*. sliced puts the 0 back when the choice changes and when the daemon ends. The file belongs to the process's user, which is why the daemon has CAP_DAC_OVERRIDE.

No event tells that a leak is taking free memory. So while one unit holds a tenth of the RAM or half of what is available, sliced reads _/proc/meminfo_ as often as a leak of 1G a second could use that
up, and at most ten times a second. It reads the units' memory whenever that total has changed by an eighth. It also looks a few times after a unit has started.

## Forecasts

sliced warns of a unit that has grown steadily for at least 15 minutes, if memory and swap will run out within a fifth of the time for which it has grown. A unit that
levels off, that has been about as large before, or that will meet a memory limit first, gets no warning. The warning is an incident with the cause *memory-forecast*. Its deadline follows the host's daily rhythm once the history holds a day.
A service that fills five sixths of the memory that was left at an even pace cannot be told from a leak.

*AutoProtect=no* in *sliced.conf*(5) turns off the protection from a leak and the choice of a victim. The history and the forecasts go on.

## Keeping the cache

A backup that reads or writes more than the free memory holds would push the services' files out of the page cache. So while a higher rank has a sixteenth of the RAM
or 256M cached, sliced follows each unit that takes in 2M of files a second or more. Just before the free memory runs out, it has the kernel drop that *streamer's* own oldest pages, through
its _memory.reclaim_. This sets no limit, and needs Linux 5.19. Before Linux 6.11, the kernel may also swap some of the streamer's memory for it.

A streamer keeps a sixteenth of the RAM in any case, besides its dirty pages. On a host with no free memory, the others lose that much once. A page belongs to the unit that first read it, so a service's pages stay
even if the backup reads the same files.

A unit that has to fetch back a quarter of what it takes in is rereading its files, as a compiler does, and sliced lets its cache grow. It pays for that with one more read. There are two exceptions for jobs. One that has read
more than the RAM holds may read as much again. And one that begins with files which an earlier run has lost counts as a streamer until it has fetched back four times the RAM.

sliced does not choose between two services, since a stream looks just like a cache that is being warmed. Use *slicectl background* for a backup that runs as a daemon, or *slicectl protect* for its victim.

## Sharing the CPUs

A unit is *busy* if it takes a twentieth of the CPU time in use, and at least a tenth of a CPU. Once a unit waits for 2% of the time because busy units of a lower rank take the CPUs, sliced sets *CPUWeight=* through systemd.
A job gets 8 against the usual 100, background work gets 1, and a protected unit gets 1200 against other services. If the two are in different slices, the weight goes to the slice, unless that also holds a higher rank
that is busy or waits. sliced does not use *CPUWeight=idle*, because a job may hold a lock and has to get on.

Within a rank, a unit that takes half of the CPU time and three times as much as one that waits gets the usual weight after 3 seconds. That makes systemd turn on the cpu controller, which shares the CPUs among units instead of threads.
With the controller on, *Nice=* counts only within a unit. So for the CPUs, a unit whose threads all have a nice value of 10 or more or the idle policy is background work, and a service with -10 or less is protected.

The weights end 15 seconds after the units have last been busy, or with the daemon. A weight, a quota or a set of CPUs that you or a runtime have chosen stays.
sliced sets no weight if the kernel's config in _/boot_ or _/usr/lib/modules_ has CONFIG_RT_GROUP_SCHED, because the controller would then keep tasks from becoming real-time.

*AutoProtect=no* leaves a unit out of both this and the keeping of the cache.

## The idle class

*ionice -c3* and *IOSchedulingClass=idle* tell a disk's scheduler to serve a process last. *chrt --idle* and *CPUSchedulingPolicy=idle* imply that class.
IOCost knows no such classes, so sliced gives the least weight to each unit whose I/O all has
the idle class. A unit with an *IOWeight=* of its own keeps that. *slicectl explain* shows the weight.

A unit whose processes all have the class yields within a second of its start. One that has
both kinds, as cron or a login has, yields after some seconds, and for as long as its normal processes do next to no I/O.
To tell that, the daemon reads _/proc/PID/io_, for which it has CAP_SYS_PTRACE.

## Recording incidents

An incident is a stretch of time in which one unit or container, the victim, waits for a
disk, for memory or for a CPU because of something else, the *culprit*. sliced records it together with
what it did about it. *slicectl incidents* lists the record, and *org.sliced.Sliced1*(5) has its fields.

The culprit is usually another unit. It can also be a RAID check or the victim's own limit. A kill by the
kernel's OOM killer or by systemd-oomd is an incident too. Where no unit stands out, sliced
names none. A job that only waits for its own requests is no victim, and neither is background work that
waits for others. Nobody is blamed for a disk without a queue, or for memory while a tenth of the RAM is free.

To name the culprit's process and its user, a worker watches the unit's processes for a second now and then. It takes the
program that reads and writes most, uses most CPU time, grows most or holds most memory, as fits the cause. Processes with the
same name and user count as one, also if each lives only for a moment. The kernel does not tell a process's I/O on one disk
from that on another. Where none explains the unit's I/O, sliced names none. Reading _/proc/PID/io_ of other users needs CAP_SYS_PTRACE and
CAP_DAC_READ_SEARCH.

An incident begins once sliced has seen the harm for 3 seconds, and ends when it has seen none for 8. It goes on for as
long as sliced holds the culprit back or protects the victim. If a unit keeps running into its own limit or keeps being killed,
all that happens within 10 minutes counts as one incident. When the daemon starts, it also records the kernel's kills of the
last 10 minutes that are not on record yet.

The host's pressure wakes the daemon for this. That pressure is an average over
the busy CPUs. On a large and busy host, a single unit that waits for memory or a CPU may therefore go
unnoticed. I/O incidents are recorded on the disks that sliced manages or would manage, with any value of *AutoTune=*.

The newest 1000 incidents are kept, in at most 4 MiB. They are not synced to the disk,
so a power cut can lose the last half minute. While the disk is full or stalled, they wait
in memory. Only root learns the names of processes and their users. Arguments are never read.

## Episodes

A backup can cause a dozen incidents, as it takes the disk, the cache and the CPUs from several victims. An *episode* is all the incidents that have one cause. Incidents belong together if
they have the same culprit and lie at most 10 minutes apart. For different programs that cron or atd has started, the limit is 30 seconds. Trouble at a unit's own limit is an episode of its own.

An incident without a culprit joins whatever else has hurt its victim or its resource just then. If that episode has a culprit, it has to cover half of the incident. An incident of memory joins it only if it has one of memory too.

*slicectl report* gives each cause one entry, however often it has come. The commands of *slicectl run* are told apart by their name there. Logins, transient units and the jobs of cron are told apart by their process
and its user, which only root may see. So for other users, and in the daily notice, each login or transient unit has an entry, and all jobs of cron share one.
For the notices of *sliced.conf*(5), a pause of 30 seconds already ends an episode.

An episode is *minor* if nothing was killed, and each victim is an idle helper or was hurt for less than 10 seconds, both in its longest incident and on average each time. The *idle helpers* are systemd's and sliced's own units, the bus, polkit, cron,
atd, the syslog, audit and time daemons, irqbalance, multipathd and the gettys. For memory, so is a unit that holds under 0.5% of the RAM. A protected unit is never one.

The cost of an episode is the time for which its chief victim waited. What sliced has saved is an estimate, which assumes that the victim would have gone on waiting as it did before sliced acted.
In a report, both cover only the part of an incident that lies within its period.

## Too small, or a neighbour?

sliced keeps a history of when each resource was *full*, whether or not that led to an incident:

- A disk is full while a queue stands in it, or while its users take nearly all that a ceiling allows. A disk whose _queue/iostats_ is 0 is not watched.
- The RAM is full while under a tenth of it is free and a unit either waits for memory, other than at its own limit, or needs protection from a leak.
- The CPUs are full while there is pressure on them and they are idle for at most a tenth of the time. What a hypervisor takes away is not idle.

The first of these rules that fits says who has filled it:

. The filler is *unknown* if a disk is mostly swapping, or if its RAID array is being checked.
. A leak that has grown within the last 10 seconds fills the RAM. It counts as a job if it has that rank or a lower one, and otherwise as a *culprit*.
. *Jobs*, background work and culprits fill it if they together do 15% of the work, or hold 15% of the RAM. It goes to the jobs or to the culprits, whichever take more. A culprit is a service
  that an incident blames for hurting another of at least its rank. For the RAM, it is a leak with a forecast.
. The *services* fill it if they do half of the work, or hold half of the RAM. Otherwise the filler is unknown.

A filler counts for the verdict once it accounts for 20 seconds, and for a quarter of the time in which the resource was full. Jobs and culprits count together, as neighbours. *slicectl report* then gives one of these verdicts:

*too-small*
	The services count, and have filled it by themselves for at least 5% of the time that sliced has watched.

*neighbour*
	The neighbours count.

*both*
	Both of the above hold.

*unclear*
	Neither holds, although it was full for 5% of the time.

*room*
	It is large enough, since it was seldom or never full.

*sliced-report.timer* sends the report of the last day to the commands of *[Notify]* at 07:00, or after the next boot if the host was off then. It is not enabled by default.

# OBSERVING

After *slicectl mode observe*, or with *Mode=observe* in *sliced.conf*(5), sliced protects nothing. Such a *trial* records incidents, forecasts and the history of fullness, and sends notices, as usual.
Where sliced would have acted, the incident says what it would have done. Nobody can know how much that would have saved, so the report gives the time that was lost as an upper bound.

The only change to the host is accounting. The kernel counts a unit's I/O only while the unit has the io controller, so sliced starts the *sliced-io@* units that APPLYING THE POLICY describes.
It sets no weight, protection or limit, leaves the disks' settings and the OOM killer alone, and moves no service. On a hybrid host, the switch for accounting also turns on the memory controller, and *sliced-recursiveprot.service* waits for the first start after the trial.

sliced refuses to freeze, and *OnPressure=* only records what it would have done. Changes to the policy are checked and stored, and stay pending with the reason *observing*.
*slicectl run* still makes its command yield, because you ask for that yourself. *slicectl calibrate* needs *--no-save*, since its result could not be applied.

*slicectl mode protect* applies the policy with no restart. Going back to *observe* undoes it as a release does, and ends all freezes. A service that has started in another slice meanwhile stays there until its next start.

# FREEZING AND KILLING

A frozen unit keeps its memory and its open files, but none of its processes run. *slicectl freeze* freezes a target for a
time that you give. *OnPressure=* in *sliced.conf*(5) lets sliced act by itself on a culprit that has kept hurting a victim for 10
seconds, in spite of a ceiling or a protection.

With *OnPressure=freeze*, sliced pauses the culprit for 5 seconds, and then gives it a turn of at least 5 seconds. Each time that the harm
returns, the pause doubles, up to 30 seconds. If the victim stands still during a pause, it is probably waiting for a lock that the
culprit holds. sliced then thaws the culprit, says so in the journal and in the incident, and leaves it alone for a minute.

With *OnPressure=kill*, sliced sends the bus signal *KillImminent*, waits 5 seconds, and has systemd kill all processes of the culprit.

A leak is killed sooner, with the signal but without the wait. It has to be the unit that sliced has chosen for the OOM killer, to be growing still, and to have gained a tenth of the RAM or 4G.
sliced kills it when half of that is left of memory and swap. If the leak has no swap to go to, sliced also kills it as soon as it makes a service wait.
On the root slice, *OnPressure=kill* applies to leaks alone.

A freeze always ends. It also ends early if systemd is asked to stop, restart or reload the unit, if a service starts in a frozen slice, if the host shuts down or is released,
and if the daemon stops or dies. sliced freezes through the kernel, because some versions of systemd cannot stop a unit that they
have frozen. So *systemctl status* does not show the freeze, but *slicectl status* does.

sliced refuses to freeze anything that holds sshd, the bus, the journal, logind, polkit, sliced itself or the caller, and any slice in which
root's logins would start. *OnPressure=* never acts on a login, or on a user's own service manager.

systemd's timers run on during a freeze. So sliced refuses to freeze a service with *WatchdogSec=*, or a slice that holds one. If a unit is running against its
*TimeoutStartSec=*, as one of *Type=oneshot* does, or against its *RuntimeMaxSec=*, a freeze has to end within the first half of that time. The same holds for
the pauses of *OnPressure=freeze*.

# APPLYING THE POLICY

## Slices, services and containers

sliced gives its values to systemd as runtime unit properties, and systemd writes them to the kernel. It starts each slice that
has a value, but never a service or a container. Those get their values within a moment of each start.

Your own settings in systemd always win. If a unit file, a drop-in or *systemctl set-property* sets a key, even to an empty
value, sliced withdraws its own value. It then reports the key as overridden, and names the file.

A limit or a service's I/O weight that a container's runtime or you have written straight to the kernel wins in the same way, and such a
protection is never lowered. The kernel keeps a unit's four I/O caps in one line, so one cap that
the runtime has written overrides all four of sliced's.

systemd writes its own values over any that a runtime or you have written straight to a unit's cgroup, whenever it applies that unit again.
So sliced notes such values before it asks systemd for a change or a daemon-reload, and puts them back afterwards. Some versions of runc set a
container's swap limit of 0 in that way. The generator keeps that one through every daemon-reload, also while sliced is not enabled.

sliced reads a container's name from the runtime's files and never calls the runtime, so a runtime that hangs holds up nothing.
A container that is renamed may keep its old name for up to three minutes, or until the next reload.

The units of a slice share a disk fairly only if systemd has enabled the io controller for them, and it does so only if one
of them asks for it. Where none does, sliced starts the transient unit *sliced-io@*_NAME_*.service*, which asks for it and holds no process.

## Moving services

*Units=* places services in a slice. *sliced-generator* turns it into *Slice=* drop-ins, while sliced.service is
enabled and not released. A service moves at its next start. If its unit file or a later drop-in has a *Slice=* of its own, that wins.

sliced asks systemd for a daemon-reload only when those drop-ins are out of date, and for a release.

## Disks

sliced follows udev, and turns IOCost on for every whole disk. Until a flood calls for a ceiling, the disk has a cost model
that holds nothing back. For an LVM, LUKS or md device, sliced controls the disks beneath it. For dm-multipath, it controls the multipath device.

Loop, optical, floppy, null, MTD and eMMC boot devices are skipped, unless a *[Disk]* section matches them by more than their class or "\*".
IOCost cannot attach to zram, or to a disk under native NVMe multipath. The latter gets moving caps.

Write-back throttling is the kernel's own defence against buffered writers. Linux 6.2 and later
would turn it off together with IOCost, so sliced keeps it on. Beside a model that you have fixed, sliced turns it off, because
it ignores weights. If you have changed *wbt_lat_usec* yourself, sliced leaves it alone.

## Changes behind its back

If something writes directly to a kernel file that sliced manages, sliced puts its value back at once. If that keeps happening, it waits
longer each time, up to 5 minutes, and reports a second writer. Some changes cause no event, such as a new I/O scheduler or more RAM.
sliced notices those within three minutes.

## A host in trouble

sliced goes on answering while systemd, a disk or a file system does not, because it
leaves all that can hang to helper processes. A change that needs the stalled part
waits for it, and takes effect afterwards even if its caller has given up.

A persistent change is in force only once it has been stored. The exception is a
change that lifts or raises a limit, since that limit may be what stalls the file
system. It takes effect at once. If it then cannot be stored, the limit returns.

## A broken config

If a reload finds a new error, sliced refuses it and keeps the current policy. sliced
also checks the files without the runtime settings, because those end at the next boot. For example, it refuses
*MemoryLow=4G* beside *MemoryMax=2G* even while a runtime call has raised the limit to 8G.

At start-up there is no current policy to keep. So sliced applies as much as it safely can, and reports itself as degraded
until you have mended the config:

- It skips a value that is unsafe, as *sliced.conf*(5) defines it, and applies the rest of that file.
- If the files do not parse, or contradict themselves, it applies its copy of the last config that was good.
- If it has no such copy, it leaves out the lines that do not parse. It leaves out the whole of a *[Disk]* section with a bad line, which might
  otherwise match other disks. If the rest contradicts itself, it applies the defaults.

# STOPPING AND UNDOING

To switch sliced off, run:

```
systemctl disable --now sliced
```

When the service stops while it is not enabled, it *releases* the host: every unit and disk gets back
the values that it had before. *systemctl enable --now sliced* brings the protection back. *slicectl release* releases the host
while the service goes on running, until *slicectl reload* or a reboot.

A restart, an upgrade, a crash and a stop of the enabled service all leave your policy in force. What only a running daemon
can steer ends with it: ceilings, protection from a leak, the weights of the idle class, and freezes. The service's
*ExecStopPost=* sees to that, with *sliced --lift-ceilings* and *sliced --after-stop*. If systemd does not answer then, as on a host
that thrashes, protection from a leak stays until the daemon is back. A unit that starts meanwhile also has to wait for the daemon to get its values.

Temporary settings end on time even while the daemon is stopped, because it leaves a transient timer behind that runs *sliced --expire*.
If you remove a setting from the config meanwhile, sliced takes it back at its next start.

# CGROUP V1

Older hosts use cgroup v1, which has neither IOCost nor memory protection. *slicectl migrate* takes such a host to v2.

## Controllers on v1

On v1, sliced applies the four I/O caps, *MemoryMax=*, *CPUWeight=* and *CPUQuota=*. It applies *IOWeight=* only while a
disk uses the BFQ scheduler, for which systemd turns every weight from 200 on into 181. It reports all other keys as unsupported.

The caps are weaker there. Buffered writes escape them. So do all units of a slice as soon as one of them has an I/O setting
of its own, because each then gets its own blkio cgroup. Once sliced has given a slice an I/O setting, systemd ignores that slice's
*BlockIO* settings.

## Hybrid with io and memory on v2

A hybrid host has both versions mounted. If it boots with *cgroup_no_v1=blkio,memory*, those two controllers are free on
_/sys/fs/cgroup/unified_, where systemd does not manage them. sliced then enables them and writes the slices' values itself. Weights,
protection and caps hold as on a v2 host, but these do not work:

- I/O and memory settings from unit files, *systemctl set-property* and container
  runtimes. If a slice has such a setting, sliced still withdraws its own value.
- Protection and limits for memory that a service touched before sliced started. It
  stays charged to the root, so order such a service *After=sliced.service*.
- The *ManagedOOM* keys.
- *slicectl calibrate* and *verify*. You can use a calibration from another host instead.

*sliced-recursiveprot.service* adds *memory_recursiveprot* to that mount, except during a trial. A release
disables the controllers again, and leaves that option until the next boot.

# UDEV PROPERTIES

*SLICED_CLASS*
	The kind of disk. Each class has a built-in cost model, its *profile*, which the disk gets when there is no better one.
	_65-sliced.rules_ sets *nvme* for NVMe on PCIe; *hdd* or *sata-ssd*, by the
	rotational flag, for ATA, SAS, USB and MMC; and *virtual* for the rest, which
	includes emulated, cloud, network and RAID volumes.

	A disk without the property, or with any other value, counts as *virtual*.
	The Debian package and *meson install* make udev run the rule on the disks
	that are already there. After any other kind of installation, reboot or run
	*udevadm control --reload* and *udevadm trigger --subsystem-match=block*.

*SLICED_DM_TARGET*
	_65-sliced.rules_ sets it from the table of a device-mapper device, which only root may read, so that *slicectl status* is true for
	every user. It is *crypt* for dm-crypt without no_write_workqueue, *thin-pool*, *parity-raid*, *integrity*, *cache*, *vdo* or *other*. The rule needs
	_/sbin/dmsetup_. It also sets *SLICED_DM_DISCARDS* for dm-crypt with allow_discards.

*SLICED_MANAGE*
	*0* leaves the disk alone, whatever the config says.

*IOCOST_SOLUTIONS*, *IOCOST_MODEL_NAME*, *IOCOST_QOS_NAME*
	systemd's hardware database can have several cost models for a disk, which it calls *solutions*. NAME is that of a solution, in
	upper case. Where udev has not set these properties, sliced looks the disk's model and firmware up itself. After
	*systemd-hwdb update*, run *slicectl reload*.

	From version 254 on, udev writes one of the solutions to the kernel when a disk appears. While sliced manages the disk,
	_91-sliced-iocost.rules_ keeps udev from writing again, by renaming the list to *SLICED_SOLUTIONS*. A release restores udev's values.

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
	Persistent API changes, and the mode that *slicectl mode* has stored. An edit applies at the next reload or persistent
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
	GVariant. The last line with the same number and start counts. Damage costs only the lines that it has hit:
	*slicectl incidents* and *slicectl status* warn of it until the next restart, and the daemon rewrites the files without it.
	A file that cannot be read is never replaced. At 2 MiB the file is merged into the older one, which keeps one line for each incident. Both may be deleted while the
	daemon is stopped. What it could not store before it stopped waits in _/run/sliced/incidents_.

_/var/lib/sliced/fullness_
	The history of when each resource was watched and when it was full. After a comment that names the format, each line is one of these:

	*watched* _SUBJECT_ _START_ _END_

	*full* _SUBJECT_ _START_ _END_ _JOBS_ _CULPRITS_ _SERVICES_ _UNKNOWN_ _LEAD_ [_UNIT_]

	The subject is *memory*, *cpu* or *io:*_DISK_. A disk goes by its kernel name, so disks that swap names at a reboot also swap their histories. The start and the end are seconds since 1970.
	The next four numbers are the seconds for which each kind of filler has filled it. The unit, if there is one, has done so for at least _LEAD_ seconds.

	Lines of fullness are merged into hours after 2 hours, and into days after 8 days. The file keeps 90 days, in at most 8192 lines. It is written every 10 minutes if anything has been full, otherwise every 6 hours,
	and when the daemon stops. Damage costs only the lines that it has hit, and a file that cannot be read is never replaced. It may be deleted while the daemon is stopped.

_/var/lib/sliced/notified_
	The numbers of the incidents whose episode's beginning has been told and whose end has not, one a line. It may be deleted.

_/var/lib/sliced/self-placed_
	The assigned services whose generated unit files name a slice, one a line. It may
	be deleted.

_/run/sliced/assignments.conf_
	The *Units=* and the mode in force. The generator prefers it to the config, so a
	daemon-reload does not pick up a half-finished edit.

_/run/sliced/containers/UNIT_
	The name of a running container, for users who may not read the runtime's files.

_/run/sliced/latency/DISK_
	The disk's latency without a queue in nanoseconds, for *slicectl top* and *slicectl doctor*. It has a line for each of five sizes of reads, and then of writes.

_/run/sliced/record/slices/UNIT_
	What sliced has told systemd, in the groups *[Value]* and, during a change,
	*[Previous]*. A drop-in counts as sliced's only while it matches.

_/run/sliced/record/disks/DISK_
	In *[Before]*, the disk's settings before sliced first wrote to it.

_/run/sliced/record/ceilings/DISK_
	In *[Before]*, the settings that lift the ceiling of *AutoTune=yes*.

_/run/sliced/record/caps/MAJOR:MINOR_
	A line for each moving cap on a device: its field of _io.max_, a blank and the cgroup.

_/run/sliced/record/least-weights_
	A line for each cgroup that yields: a disk's number or "cpu", the weight unless that is 1, and the cgroup, with blanks between them.

_/run/sliced/record/frozen_
	A line for each cgroup that sliced has frozen.

_/run/sliced/record/oom-scores_
	Exists while processes may have a raised _oom_score_adj_.

_/run/sliced/record/transient_
	Exists if the daemon has given a unit a value that has to end with the daemon, such as protection from a leak.

_/run/sliced/record/controllers_
	On a hybrid host, in *[Enabled]*, the controllers that sliced has enabled
	below each slice.

_/run/sliced/record/mount-points_
	A line for each path of the policy that was found on a mount: the path, a tab and
	the mount point.

_/run/sliced/growth_
	The history of the units' memory, as a GVariant in Base64. It is written every 10 minutes and when the daemon stops, and may be deleted.

_/run/sliced/last-kill_
	When the last kill was that a daemon had recorded before it stopped, in microseconds of CLOCK_MONOTONIC.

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
- *5d2c8e71a49b4f03b6e7c1a08f3d9254*: The CPUs are shared by rank, or no longer.
- *e9517ab6c08d4c31a7f2d4b9630c1e75*: A setting is not in force.
- *2ab8e04f7d6c49e3851c0b5fa9d37c46*: A setting is overridden.
- *c6d31f8920ab4775be64a3d1e8f2b097*: A value that something else has changed is being put back.
- *57f9b2c4e3a1406d92e8d7160bc4fa38*: A release has begun.
- *4c1f7e92b6a34d58a0e3f5c7918d2b64*: An incident has begun.
- *d85a30c6f1e7492bb74c6e09a3f2158d*: An incident has ended, or a process has been killed.
- *70be5c19d3a84f26b1d8e4a6c92f035b*: sliced freezes, thaws or kills a unit, as its *OnPressure=* allows.
- *a04e6d5b8f2c4b19837a95e2c1d0f6b9*: Any other warning or note.

The entries of an incident have its number in *SLICED_INCIDENT*, and its times in *SLICED_START_USEC* and
*SLICED_END_USEC*. Where they apply, they also have *SLICED_RESOURCE*, *SLICED_DISK*, *SLICED_CAUSE*,
*SLICED_VICTIM*, *SLICED_CULPRIT*, *SLICED_PROCESS*, *SLICED_USER*, *SLICED_ACTION* and *SLICED_OUTCOME*. *OBJECT_SYSTEMD_UNIT* has the
units of the victim and the culprit, so *journalctl -u* shows the entries for both.

# SEE ALSO

*slicectl*(1), *sliced.conf*(5), *org.sliced.Sliced1*(5),
*systemd.resource-control*(5), *systemd.generator*(7)
