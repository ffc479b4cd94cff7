install_data(
  'accspy.bash', rename: 'accspy',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/accspy')

if fs.exists('../scripts/accspy-parquet.py')
  install_data(
    '../scripts/accspy-parquet.py', rename: 'accspy-parquet',
    install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x',
  )
endif

# The page is made by asking the command for its help. Older sanitizer runtimes can't start with
# every address layout, and would fail a build now and then.
if not meson.can_run_host_binaries()
  warning('There will be no man page, as the cross file names no exe_wrapper to run accspy with.')
elif get_option('b_sanitize') == 'none'
  emulator = find_program('exe_wrapper', required: false)
  custom_target(
    'manual',
    input: 'accspy.1.in',
    output: 'accspy.1',
    command: [
      python, files('../scripts/generate_manual.py'), '@INPUT@', '@OUTPUT@',
      emulator.found() ? [emulator, command] : command,
    ],
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
