unit_test_support = static_library(
  'unit-test-support',
  'unit/support.c',
  'unit/made-up-incidents.c',
  'unit/simulated-daemon.c',
  'unit/simulated-disk.c',
  dependencies: core,
)

unit_test_subjects = [
  'backoff',
  'blame',
  'calibration',
  'caps',
  'ceiling',
  'cpu-shares',
  'cgroup',
  'check',
  'cost',
  'dict',
  'disk-match',
  'disk-plan',
  'edit',
  'episodes',
  'files',
  'finding',
  'fio-report',
  'fullness',
  'growth',
  'kernel-arguments',
  'ledger',
  'names',
  'notices',
  'parser',
  'policy',
  'promises',
  'protect',
  'protection',
  'pressure',
  'quantity',
  'record',
  'series',
  'shared-cap',
  'shelter',
  'simulated-disk',
  'slice-plan',
  'store',
  'streamer',
  'syntax',
  'systemd-syntax',
  'text',
  'traces',
  'turns',
  'users',
  'worker',
  'wrap',
  'write-test',
  'yield',
]

foreach subject : unit_test_subjects
  test(
    subject,
    executable('test-' + subject, 'unit/test-' + subject + '.c', link_with: unit_test_support, dependencies: client),
    env: {'G_TEST_SRCDIR': meson.current_source_dir() / 'unit'},
    protocol: 'tap',
    suite: 'unit',
    timeout: 120,
  )
endforeach

foreach subject : ['config', 'host-text', 'value']
  target = 'fuzz/fuzz-' + subject + '.c'
  test(
    'seeded-' + subject,
    executable('seeded-' + subject, 'fuzz/seeded.c', target, dependencies: client),
    protocol: 'tap',
    suite: 'unit',
  )
  if get_option('fuzzers')
    executable('fuzz-' + subject, target, link_args: '-fsanitize=fuzzer', dependencies: client)
  endif
endforeach
