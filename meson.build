project(
  'accspy', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3')
root = include_directories('.')

machine = host_machine.cpu_family()
if (machine not in ['x86_64', 'aarch64'] or host_machine.system() != 'linux'
    or host_machine.endian() != 'little' or cc.sizeof('void *') != 8)
  error('accspy runs on 64-bit, little-endian Linux, on x86-64 or aarch64')
endif

# A wheel has a place for commands, and one for data, which its installer puts in the prefix itself.
# The shim goes in as data, as the path to Python's packages differs from one Python to the next.
# It avoids lib, which `pip install --target` drops.
is_wheel = get_option('wheel')
shim_dir = is_wheel ? get_option('datadir') / 'libexec/accspy' : get_option('libdir')
share_dir = is_wheel ? get_option('datadir') / 'share' : get_option('datadir')
man_dir = is_wheel ? share_dir / 'man' : get_option('mandir')
if is_wheel
  installer = import('python').find_installation()
endif

# The two installed files find each other by relative paths, so that the tree can be moved.
relative = [python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))']
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / shim_dir
lib_to_bin = run_command(relative, bindir, libdir, check: true).stdout().strip()
bin_to_lib = run_command(relative, libdir, bindir, check: true).stdout().strip()

add_project_arguments(
  '-D_GNU_SOURCE',
  '-fsigned-char', # so that names hash and sort alike on both processors
  '-DACCSPY_VERSION="@0@"'.format(meson.project_version()),
  '-DACCSPY_LIBDIR_TO_BINDIR="@0@"'.format(lib_to_bin),
  '-DACCSPY_BINDIR_TO_LIBDIR="@0@"'.format(bin_to_lib),
  '-DACCSPY_BUNDLED_LIBUNWIND="@0@"'.format(get_option('bundled_libunwind')),
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wvla', '-Wno-missing-field-initializers',
    '-Wno-format-truncation',
  ),
  language: 'c',
)

embed = [python, files('scripts/embed_text.py'), '@INPUT@', '@OUTPUT@']

subdir('common')
subdir('schema')
subdir('preload')
subdir('collector')

# Both are made here, so that they lie side by side in the build folder. The shim is loaded into
# programs that have no sanitizer runtime, and so never gets one.
unsanitized = ['b_sanitize=none']
guest_link_args = ['-Wl,-z,now,-z,nodelete', '-static-libgcc']
shim_options = {
  'dependencies': shim_dependencies,
  'gnu_symbol_visibility': 'hidden',
  'link_args': ['-Wl,--version-script=' + wrappers[1].full_path(), guest_link_args],
  'link_depends': wrappers[1],
}
shared_library(
  'accspy', shim_sources,
  override_options: unsanitized, install: true, install_dir: shim_dir, kwargs: shim_options,
)
if has_cuda
  shared_library(
    'accspy-early', early_sources, override_options: unsanitized, install: true,
    install_dir: shim_dir, dependencies: shim_dependencies, gnu_symbol_visibility: 'hidden',
    link_args: guest_link_args,
  )
endif
command = executable('accspy', cli_sources, dependencies: collector, install: true)
subdir('packaging')

cmocka = dependency('cmocka', required: get_option('tests').require(has_cuda))
if cmocka.found()
  subdir('tests')
endif
