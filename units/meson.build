unitdir = vendordir / 'systemd/system'

foreach unit : ['sliced.service', 'sliced-metrics.service', 'sliced-report.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': bindir, 'daemondir': daemondir, 'textfiledir': get_option('textfiledir')},
    install_dir: unitdir,
  )
endforeach
install_data(
  'background.slice',
  'hostcritical.slice',
  'sliced-metrics.timer',
  'sliced-recursiveprot.service',
  'sliced-report.timer',
  'workload.slice',
  install_dir: unitdir,
)
