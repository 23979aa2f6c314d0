defaults_header = custom_target(
  output: 'defaults-text.h',
  input: default_config,
  command: [find_program('config/embed.py'), 'defaults_text', '@INPUT@'],
  capture: true,
)

base_sources = files(
  'base/basics.c',
  'base/dict.c',
  'base/files.c',
  'base/finding.c',
  'base/log.c',
  'base/quantity.c',
  'base/text.c',
)

config_sources = files(
  'config/cost.c',
  'config/keys.c',
  'config/names.c',
  'config/parser.c',
  'config/section.c',
  'config/setting.c',
  'config/store.c',
  'config/syntax.c',
  'config/value.c',
)

policy_sources = files(
  'policy/backoff.c',
  'policy/calibration.c',
  'policy/check.c',
  'policy/disk-plan.c',
  'policy/disk-report.c',
  'policy/disk.c',
  'policy/edit.c',
  'policy/host.c',
  'policy/policy.c',
  'policy/protection.c',
  'policy/series.c',
  'policy/slice-findings.c',
  'policy/slice-plan.c',
  'policy/slice-report.c',
  'policy/target.c',
  'policy/verdict.c',
)

system_sources = files(
  'system/block.c',
  'system/bus.c',
  'system/cgroup.c',
  'system/disk-sync.c',
  'system/host-probe.c',
  'system/hwdb.c',
  'system/members.c',
  'system/mounts.c',
  'system/placement.c',
  'system/psi.c',
  'system/record.c',
  'system/slice-apply.c',
  'system/slice-observe.c',
  'system/stack.c',
  'system/startup.c',
  'system/systemd.c',
  'system/unit-files.c',
)

daemon_sources = files(
  'daemon/bus-api.c',
  'daemon/bus-arguments.c',
  'daemon/bus-manager.c',
  'daemon/bus-object.c',
  'daemon/callers.c',
  'daemon/change-edit.c',
  'daemon/change.c',
  'daemon/child.c',
  'daemon/disk-loan.c',
  'daemon/disk-reconcile.c',
  'daemon/disks.c',
  'daemon/main.c',
  'daemon/manager.c',
  'daemon/paths.c',
  'daemon/pressure-watch.c',
  'daemon/slice-watches.c',
  'daemon/slices.c',
  'daemon/status.c',
  'daemon/systemd-link.c',
  'daemon/timer.c',
  'daemon/watcher.c',
)

cli_sources = files(
  'cli/client.c',
  'cli/json.c',
  'cli/load.c',
  'cli/preview.c',
  'cli/show.c',
  'cli/slicectl.c',
  'cli/table.c',
  'cli/verb-calibrate.c',
  'cli/verb-check.c',
  'cli/verb-disks.c',
  'cli/verb-plan.c',
  'cli/verb-pressure.c',
  'cli/verb-release.c',
  'cli/verb-reload.c',
  'cli/verb-set.c',
  'cli/verb-slices.c',
  'cli/verb-status.c',
  'cli/verb-verify.c',
)

fio_report_source = files('cli/measure/fio-report.c')
measure_sources = fio_report_source + files(
  'cli/measure/calibrate-model.c',
  'cli/measure/calibrate-paging.c',
  'cli/measure/calibrate-prices.c',
  'cli/measure/calibrate-save.c',
  'cli/measure/calibrate-search.c',
  'cli/measure/calibrate-show.c',
  'cli/measure/fill.c',
  'cli/measure/load.c',
  'cli/measure/paging.c',
  'cli/measure/progress.c',
  'cli/measure/proof.c',
  'cli/measure/rig-control.c',
  'cli/measure/rig.c',
  'cli/measure/room.c',
  'cli/measure/site.c',
)

core = declare_dependency(
  link_with: static_library(
    'sliced-core',
    base_sources + config_sources + policy_sources + system_sources,
    defaults_header,
    dependencies: [glib, libsystemd, libmount, libm],
  ),
  include_directories: '.',
  dependencies: [glib, libsystemd, libmount, libm],
)

executable('sliced', daemon_sources, dependencies: core, install: true, install_dir: daemondir)
executable('slicectl', cli_sources + measure_sources, dependencies: [core, smartcols, json_c], install: true)
executable(
  'sliced-generator',
  'generator/main.c',
  dependencies: core,
  install: true,
  install_dir: vendordir / 'systemd/system-generators',
)
