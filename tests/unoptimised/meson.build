# The shim again at -O0, where no call becomes a jump by luck.
shared_library(
  'accspy', shim_sources,
  include_directories: root, override_options: unsanitized + ['optimization=0'], kwargs: shim_options,
)
custom_target(
  'collector_link', input: command, output: 'accspy', build_by_default: true,
  command: ['ln', '-sfr', '@INPUT@', '@OUTPUT@'],
)
