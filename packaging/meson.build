install_data(
  'accspy.bash', rename: 'accspy', install_dir: share_dir / 'bash-completion/completions',
)
install_data('../LICENSE', install_dir: share_dir / 'doc/accspy')

write_page = [python, files('../scripts/generate_manual.py'), '@INPUT@', '@OUTPUT@']
man_page = {'output': '@BASENAME@', 'install': true, 'install_dir': man_dir / 'man1'}
# pip builds with the image's own Python, which is 3.8 in Ubuntu 20.04. Nothing else needs a newer.
can_write_pages = run_command(
  python, '-c', 'import sys; sys.exit(sys.version_info < (3, 9))', check: false,
).returncode() == 0

if fs.exists('../scripts/accspy-parquet.py')
  parquet = files('../scripts/accspy-parquet.py')
  if is_wheel
    # The installer writes the command, for the Python that has the extra's packages.
    install_data(parquet, rename: 'accspy_parquet.py', install_dir: installer.get_install_dir())
  else
    install_data(
      parquet, rename: 'accspy-parquet', install_dir: get_option('bindir'),
      install_mode: 'rwxr-xr-x',
    )
  endif
  if can_write_pages
    # Its help gives the name that it was run by.
    renamed = configure_file(input: parquet, output: 'accspy-parquet', copy: true)
    custom_target(
      'parquet_manual', input: 'accspy-parquet.1.in', command: write_page + [python, renamed],
      kwargs: man_page,
    )
  endif
endif

# This page is made by asking the command for its help. Older sanitizer runtimes can't start with
# every address layout, and would fail a build now and then.
if not can_write_pages
  warning('There will be no man pages, as making them needs Python 3.9.')
elif not meson.can_run_host_binaries()
  warning('There will be no man page, as the cross file names no exe_wrapper to run accspy with.')
elif get_option('b_sanitize') == 'none'
  emulator = find_program('exe_wrapper', required: false)
  custom_target(
    'manual', input: 'accspy.1.in',
    command: write_page + (emulator.found() ? [emulator, command] : [command]), kwargs: man_page,
  )
endif
