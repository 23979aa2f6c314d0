default_config = files('defaults.conf', 'disk-classes.conf')

install_data(default_config, install_dir: datadir / 'sliced')
# The paths of config files do not depend on the prefix.
install_emptydir('/etc/sliced/sliced.conf.d')

install_data('65-sliced.rules', '91-sliced-iocost.rules', install_dir: vendordir / 'udev/rules.d')
meson.add_install_script('classify-disks.sh')
install_data('sliced.catalog', install_dir: vendordir / 'systemd/catalog')
install_data('org.sliced.Sliced1.conf', install_dir: datadir / 'dbus-1/system.d')
install_data('org.sliced.Sliced1.xml', install_dir: datadir / 'dbus-1/interfaces')
i18n.merge_file(
  input: 'org.sliced.Sliced1.policy.in',
  output: 'org.sliced.Sliced1.policy',
  po_dir: '../po',
  data_dirs: '../po',
  install: true,
  install_dir: datadir / 'polkit-1/actions',
)

install_data('prometheus-alerts.yml', 'grafana-dashboard.json', install_dir: datadir / 'sliced')
install_subdir('examples', install_dir: datadir / 'sliced')
install_data('completion/slicectl.bash', rename: 'slicectl', install_dir: datadir / 'bash-completion/completions')
install_data('completion/_slicectl', install_dir: get_option('zshcompletiondir'))

scdoc = find_program('scdoc', required: get_option('man'))
if scdoc.found()
  subdir('man')
endif
