slicectl(1) "sliced"

# NAME

slicectl - look at and change sliced's resource control

# SYNOPSIS

*slicectl* [_OPTION_...] [_VERB_ [_ARGUMENT_...]]

# DESCRIPTION

*slicectl* is the client of *sliced*(8). Anyone may look. Changes need root or
polkit's consent, for which it allows a prompt when standard input is a terminal.

Slice names, keys and values are those of *sliced.conf*(5). A _DISK_ is a whole
disk's kernel name, its node or a link to it. *org.sliced.Sliced1*(5) explains the
states and reasons.

# VERBS

## Looking

*status*
	Shows the service's state, the cgroup mode, slices, disks and findings. This
	is the default.

*slices* [_SLICE_...]
	Shows each setting with its wanted and actual value, state and source, and
	each assigned service with its state.

*disks* [_DISK_...]
	Shows what enforces weights on each disk, and where its model comes from. For
	a named disk it adds the values for the *Match* keys, and its settings.

*pressure* [_SLICE_...]
	Shows CPU, memory and I/O pressure over the last 10 seconds; by default for
	the host and the policy's running slices.

## Changing

A change is persistent unless *--runtime* or *--for* is given.

*set* _SLICE_ _KEY_=_VALUE_...
	Sets keys, all or none, and shows what the kernel then holds. Paths and
	services add to those already set. An empty value makes the key unmanaged.

*reset* _SLICE_ [_KEY_...]
	Takes back what *set* and *assign* did to these keys, or to all, so that the
	config files and the defaults apply. With *--runtime* it takes back only
	runtime values.

*set-disk* _DISK_ _KEY_=_VALUE_..., *reset-disk* _DISK_ [_KEY_...]
	The same for a disk that is present.

*assign* _UNIT_... _SLICE_
	Places services in a slice, from their next start. The same as *set* with
	*Units=*.

*reload*
	Applies the config files, and ends a release. *systemctl reload sliced* runs
	this.

*release*
	Gives slices and disks the values that they had before sliced, and removes
	the services' drop-ins. This lasts until *reload* or a reboot; restarting the
	daemon does not end it. Root can release while the daemon is stopped.

## Without the daemon

Both verbs resolve the policy's paths themselves, so a dead mount blocks them.

*check* [_FILE_...]
	Validates the host's config, API changes included, or else the defaults plus
	the given files ("-" is standard input). Prints the merged policy in config
	syntax with sizes in bytes, without the disk class profiles. Findings go to standard error.

*plan*
	Shows what enabling or reloading would change on this host.

# OPTIONS

A verb refuses an option that does not apply to it.

*--json*
	Prints JSON. For every verb.

*--runtime*
	Changes only until the next boot. For *set*, *reset*, *set-disk*,
	*reset-disk* and *assign*.

*--for*=_TIME_
	Makes a runtime change that expires after this time span. For *set*,
	*set-disk* and *assign*.

*--dry-run*
	Shows the difference and changes nothing. For every changing verb. With
	*reload* it is *plan*.

*--force*
	For *set*: see *Force=* in *sliced.conf*(5).

*-a*, *--all*
	For *disks*: also lists devices of size 0, as the JSON always does.

*-y*, *--yes*
	Answers prompts with yes. Every verb accepts it; none prompts.

*-h*, *--help*, *--version*
	Print the usage or the version.

# JSON

The output is one object, with the names and values of *org.sliced.Sliced1*(5).
Tables may change between releases; JSON only gains fields. Integers take up to 64
bits. A refused call prints its error on standard error and no JSON.

*status*
	The manager's properties, with *Slices* and *Disks*: the properties of each
	object.

*slices*, *disks*
	*Slices* or *Disks* alone.

*pressure*
	*Pressure*: a list of *slice* ("" for the host) with the figures for *cpu*,
	*memory* and *io*.

*set*, *reset*, *set-disk*, *reset-disk*, *assign*
	The method's result.

*reload*
	The manager's properties.

*release*
	*Released*, a boolean.

*check*
	*Valid*, *Findings*, *Slices* and *DiskSections*. The last two list *Name*
	and *Settings*, which hold *key*, *wanted* and the source.

*plan*, *reload --dry-run*, *release --dry-run*
	*Changes*, *Findings*, *Slices* (*Name* and *Settings*) and *Disks*. Only
	*Findings* if the config is invalid.

# EXIT STATUS

*0*
	Success. For a change, every key in the result is enforced or pending. For
	*reload*, the config was taken, even if the service is degraded.

*1*
	The call failed or was refused, a changed key is in another state, a change,
	*check* or *plan* found an error, or *status* found the service degraded or released.

*2*
	Wrong usage.

# ENVIRONMENT

*NO_COLOR*
	If not empty, turns off colour on a terminal, as does TERM=dumb.

# EXAMPLES

Protect a database:

```
slicectl assign postgresql@.service workload
systemctl restart postgresql
```

Cap a backup's writes for six hours:

```
slicectl set backup IOWriteBandwidthMax='/srv 50M' --for=6h
```

List the settings that are not in force:

```
slicectl slices --json |
    jq '.Slices[].Settings[] | select(.state != "enforced")'
```

# SEE ALSO

*sliced*(8), *sliced.conf*(5), *org.sliced.Sliced1*(5)
