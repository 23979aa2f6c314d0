# For "promtool test rules". Each case also has series that must not fire.

rule_files: [../../data/prometheus-alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: sliced_up{instance="a"}
        values: 0x40
      - series: sliced_up{instance="b"}
        values: 1x40
      - series: sliced_state{instance="b", state="degraded"}
        values: 1x40
      - series: sliced_state{instance="b", state="released"}
        values: 0x40
      - series: sliced_state{instance="c", state="active"}
        values: 1x40
    alert_rule_test:
      - alertname: SlicedNotActive
        eval_time: 2m
      - alertname: SlicedNotActive
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: 'sliced is down. Run "slicectl doctor".'
          - exp_labels: {severity: warning, instance: b, state: degraded}
            exp_annotations:
              summary: 'sliced is degraded. Run "slicectl doctor".'

  - interval: 1m
    input_series:
      - series: sliced_settings{slice="a", key="IOWeight", state="pending", reason="weights-not-enforced"}
        values: 1x40
      - series: sliced_settings{slice="a", key="IOWeight", state="failed", reason="second-writer"}
        values: 1x40
      - series: sliced_settings{slice="a", key="IOWeight", state="pending", reason="slice-inactive"}
        values: 1x40
      - series: sliced_settings{slice="a", key="IOWeight", state="pending", reason="observing"}
        values: 1x40
      - series: sliced_settings{slice="a", key="IOWeight", state="overridden", reason="set-in-systemd"}
        values: 1x40
      - series: sliced_settings{slice="a", key="IOWeight", state="enforced", reason=""}
        values: 1x40
      - series: sliced_disk_enforced{disk="sda"}
        values: 0x40
      - series: sliced_disk_enforced{disk="sdb"}
        values: 1x40
    alert_rule_test:
      - alertname: SlicedProtectionNotEnforced
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, slice: a, key: IOWeight, state: pending, reason: weights-not-enforced}
            exp_annotations:
              summary: 'IOWeight of a is not enforced: weights-not-enforced.'
          - exp_labels: {severity: warning, slice: a, key: IOWeight, state: failed, reason: second-writer}
            exp_annotations:
              summary: 'IOWeight of a is not enforced: second-writer.'
      - alertname: SlicedDiskNotEnforced
        eval_time: 25m
      - alertname: SlicedDiskNotEnforced
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, disk: sda}
            exp_annotations:
              summary: 'sda does not have its IOCost settings.'

  - interval: 1m
    input_series:
      - series: sliced_slice_stalled_seconds_total{slice="a", resource="memory", kind="full"}
        values: 0+12x40
      - series: sliced_slice_stalled_seconds_total{slice="a", resource="io", kind="full"}
        values: 0+12x40
      - series: sliced_slice_stalled_seconds_total{slice="b", resource="memory", kind="full"}
        values: 0+50x40
      - series: sliced_slice_memory_protected_bytes{slice="a"}
        values: 1000x40
      - series: sliced_slice_memory_protected_bytes{slice="b"}
        values: 0x40
    alert_rule_test:
      - alertname: SlicedProtectedSliceUnderPressure
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, slice: a, resource: memory, kind: full}
            exp_annotations:
              summary: 'a stalls on memory for 20% of the time. Run "slicectl top".'

  - interval: 1m
    input_series:
      - series: sliced_disk_vrate_at_floor{disk="sda"}
        values: 1x40
      - series: sliced_disk_vrate_at_floor{disk="sdb"}
        values: 1x40
      - series: sliced_disk_vrate_at_floor{disk="sdc"}
        values: 0x40
      - series: sliced_disk_busy_seconds_total{disk="sda"}
        values: 0+60x40
      - series: sliced_disk_busy_seconds_total{disk="sdb"}
        values: 0+1x40
      - series: sliced_disk_busy_seconds_total{disk="sdc"}
        values: 0+60x40
    alert_rule_test:
      - alertname: SlicedVrateAtFloor
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, disk: sda}
            exp_annotations:
              summary: 'sda delivers less than its model promises, so weights may not hold.'

  - interval: 1m
    input_series:
      - series: node_textfile_mtime_seconds{file="/a/sliced.prom"}
        values: 0x40
      - series: node_textfile_mtime_seconds{file="/b/sliced.prom"}
        values: 0+60x40
      - series: node_textfile_mtime_seconds{file="/a/apt.prom"}
        values: 0x40
    alert_rule_test:
      - alertname: SlicedMetricsStale
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, file: /a/sliced.prom}
            exp_annotations:
              summary: 'sliced''s metrics are out of date. Check sliced-metrics.timer.'

  - interval: 1m
    input_series:
      - series: sliced_protected{resource="io",disk="sda"}
        values: 0x90
      - series: sliced_protected{resource="io",disk="sdb"}
        values: 1x90
      - series: sliced_protected{resource="io",disk="network-mounts"}
        values: 0x90
      - series: sliced_protected{resource="memory"}
        values: 0x90
      - series: sliced_protected{instance="trial",resource="memory"}
        values: 0x90
      - series: sliced_mode{instance="trial",mode="observe"}
        values: 1x90
    alert_rule_test:
      - alertname: SlicedNotProtecting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, resource: io, disk: sda}
            exp_annotations:
              summary: 'The io protection on sda is missing or partial. Run "slicectl status" for the cause and the fix.'
          - exp_labels: {severity: warning, resource: memory}
            exp_annotations:
              summary: 'The memory protection is missing or partial. Run "slicectl status" for the cause and the fix.'

  - interval: 1m
    input_series:
      - series: sliced_incidents_open{resource="io", cause="disk-time", victim="db", culprit="tar", action="stood-back"}
        values: 1x40
      - series: sliced_incidents_open{resource="io", cause="disk-time", victim="web", culprit="tar", action="held"}
        values: 1x40
      - series: sliced_incidents_open{resource="io", cause="disk-time", outcome="no-help", victim="mail", culprit="tar", action="held"}
        values: 1x40
      - series: sliced_incidents_open{resource="io", cause="cap", victim="tar", culprit="tar", action="none"}
        values: 1x40
      - series: sliced_memory_exhaustion_timestamp_seconds{unit="api"}
        values: 11400x40
      - series: sliced_oom_kills_total{killer="kernel"}
        values: 3x10 4x40
      - series: sliced_oom_kills_total{killer="systemd-oomd"}
        values: 5x50
      - series: sliced_unit_stalled_seconds_total{unit="db", resource="memory", kind="full"}
        values: 0+30x40
      - series: sliced_unit_stalled_seconds_total{unit="web", resource="memory", kind="full"}
        values: 0+3x40
      - series: sliced_unit_stalled_seconds_total{unit="tar", resource="io", kind="full"}
        values: 0+50x40
    alert_rule_test:
      - alertname: SlicedIncidentGoesOn
        eval_time: 5m
      - alertname: SlicedIncidentGoesOn
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, resource: io, cause: disk-time, victim: db, culprit: tar, action: stood-back}
            exp_annotations:
              summary: db waits for io because of tar. Run "slicectl incidents".
          - exp_labels: {severity: warning, resource: io, cause: disk-time, victim: mail, culprit: tar, action: held}
            exp_annotations:
              summary: mail waits for io because of tar. Run "slicectl incidents".
      - alertname: SlicedMemoryWillRunOut
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, unit: api}
            exp_annotations:
              summary: api leaks, and will have used up the memory in 3h 0m 0s.
      - alertname: SlicedOutOfMemoryKill
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, killer: kernel}
            exp_annotations:
              summary: A process was killed for want of memory (kernel). Run "slicectl incidents".
      - alertname: SlicedOutOfMemoryKill
        eval_time: 40m
      - alertname: SlicedUnitStallsOnMemory
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, unit: db, resource: memory, kind: full}
            exp_annotations:
              summary: db stands still for want of memory for 50% of the time.
