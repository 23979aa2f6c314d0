project(
  'sliced', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'prefix=/usr', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wno-format-nonliteral',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
    '-fstack-protector-strong',
    '-ffunction-sections',
  ),
  language: 'c',
)
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,--gc-sections', '-Wl,-z,relro', '-Wl,-z,now'),
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
libsystemd = dependency('libsystemd', version: '>= 252', include_type: 'system')
libmount = dependency('mount', include_type: 'system')
libm = cc.find_library('m')
smartcols = dependency('smartcols', include_type: 'system')
json_c = dependency('json-c', version: '>= 0.14', include_type: 'system')
ncurses = dependency('ncursesw', include_type: 'system')

prefix = get_option('prefix')
bindir = prefix / get_option('bindir')
datadir = prefix / get_option('datadir')
# Not libdir, which may name an architecture: systemd and udev look here.
vendordir = prefix / 'lib'
daemondir = vendordir / 'sliced'

add_project_arguments('-DLOCALE_DIR="@0@"'.format(prefix / get_option('localedir')), language: 'c')

i18n = import('i18n')

subdir('data')
subdir('po')
subdir('src')
subdir('units')
if get_option('tests')
  subdir('tests')
endif
