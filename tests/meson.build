unit_test_support = static_library('unit-test-support', 'unit/support.c', 'unit/simulated-disk.c', dependencies: core)

unit_test_subjects = [
  'backoff',
  'calibration',
  'cgroup',
  'check',
  'cost',
  'disk-match',
  'disk-plan',
  'edit',
  'kernel-arguments',
  'names',
  'parser',
  'policy',
  'probe',
  'protection',
  'psi',
  'quantity',
  'record',
  'series',
  'slice-plan',
  'store',
  'syntax',
  'text',
  'tuner',
]

foreach subject : unit_test_subjects
  test(
    subject,
    executable('test-' + subject, 'unit/test-' + subject + '.c', link_with: unit_test_support, dependencies: core),
    protocol: 'tap',
    suite: 'unit',
  )
endforeach

test(
  'fio-report',
  executable(
    'test-fio-report',
    'unit/test-fio-report.c',
    fio_report_source,
    link_with: unit_test_support,
    dependencies: [core, json_c],
  ),
  protocol: 'tap',
  suite: 'unit',
)

foreach subject : ['config', 'host-text', 'value']
  target = ['fuzz/fuzz-' + subject + '.c', fio_report_source]
  test(
    'seeded-' + subject,
    executable('seeded-' + subject, 'fuzz/seeded.c', target, dependencies: [core, json_c]),
    protocol: 'tap',
    suite: 'unit',
  )
  if get_option('fuzzers')
    executable('fuzz-' + subject, target, link_args: '-fsanitize=fuzzer', dependencies: [core, json_c])
  endif
endforeach
