unitdir = vendordir / 'systemd/system'

configure_file(
  input: 'sliced.service.in',
  output: 'sliced.service',
  configuration: {'bindir': bindir, 'daemondir': daemondir},
  install_dir: unitdir,
)
install_data('workload.slice', 'hostcritical.slice', 'sliced-recursiveprot.service', install_dir: unitdir)
