unit_test_support = static_library('unit-test-support', 'unit/support.c', dependencies: core)

unit_test_subjects = [
  'backoff',
  'cgroup',
  'check',
  'cost',
  'disk-match',
  'disk-plan',
  'edit',
  'names',
  'parser',
  'policy',
  'protection',
  'psi',
  'quantity',
  'record',
  'slice-plan',
  'store',
  'syntax',
  'text',
]

foreach subject : unit_test_subjects
  test(
    subject,
    executable('test-' + subject, 'unit/test-' + subject + '.c', link_with: unit_test_support, dependencies: core),
    protocol: 'tap',
    suite: 'unit',
  )
endforeach
