# Alert rules for the output of "slicectl metrics"; see slicectl(1).

groups:
  - name: sliced
    rules:
      - alert: SlicedNotActive
        expr: sliced_up == 0 or sliced_state{state!="active"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: sliced is {{ or $labels.state "down" }}. Run "slicectl doctor".

      - alert: SlicedProtectionNotEnforced
        # A slice that is not running, or a value that an administrator has overridden, is no fault.
        expr: >-
          sliced_settings{state=~"failed|unsupported"}
          or sliced_settings{state="pending", reason!~"slice-inactive|not-running|released|observing"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.key }} of {{ $labels.slice }} is not enforced: {{ $labels.reason }}."

      - alert: SlicedDiskNotEnforced
        # Longer than the longest calibration.
        expr: sliced_disk_enforced == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.disk }} does not have its IOCost settings."

      - alert: SlicedProtectedSliceUnderPressure
        # Waiting for its own requests stalls a slice too, so the bound for I/O is higher.
        expr: >-
          (
            rate(sliced_slice_stalled_seconds_total{resource="memory", kind="full"}[5m]) > 0.1
            or rate(sliced_slice_stalled_seconds_total{resource="io", kind="full"}[5m]) > 0.5
          ) and ignoring (resource, kind) sliced_slice_memory_protected_bytes > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.slice }} stalls on {{ $labels.resource }} for {{ $value | humanizePercentage }} of the time.
            Run "slicectl top".

      - alert: SlicedNotProtecting
        # The service is active also where it has nothing to work with. Only their server can share out network mounts.
        expr: sliced_protected{disk!="network-mounts"} == 0 unless on (job, instance) sliced_mode{mode="observe"} == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: >-
            The {{ $labels.resource }} protection{{ with $labels.disk }} on {{ . }}{{ end }} is missing or partial.
            Run "slicectl status" for the cause and the fix.

      - alert: SlicedVrateAtFloor
        # An idle disk keeps its last rate.
        expr: sliced_disk_vrate_at_floor == 1 and rate(sliced_disk_busy_seconds_total[5m]) > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.disk }} delivers less than its model promises, so weights may not hold."

      - alert: SlicedMetricsStale
        # node_exporter serves the last file for ever.
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?sliced.prom"} > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: sliced's metrics are out of date. Check sliced-metrics.timer.

      - alert: SlicedIncidentGoesOn
        # A flood that is being held back with success needs nobody, and a limit may be meant to bind. A leak does, even
        # if contained.
        expr: >-
          sum without (outcome) (
            sliced_incidents_open{action=~"none|stood-back|protected|thawed", cause!~"cap|cpu-quota|memory-forecast"}
            or sliced_incidents_open{outcome="no-help"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.victim }} waits for {{ $labels.resource }}{{ with $labels.culprit }} because of {{ . }}{{ end }}.
            Run "slicectl incidents".

      - alert: SlicedMemoryWillRunOut
        expr: sliced_memory_exhaustion_timestamp_seconds - time()
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.unit }} leaks, and will have used up the memory in {{ $value | humanizeDuration }}."

      - alert: SlicedOutOfMemoryKill
        expr: increase(sliced_oom_kills_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A process was killed for want of memory ({{ $labels.killer }}). Run "slicectl incidents".

      - alert: SlicedUnitStallsOnMemory
        expr: rate(sliced_unit_stalled_seconds_total{resource="memory", kind="full"}[5m]) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.unit }} stands still for want of memory for {{ $value | humanizePercentage }} of the time."
