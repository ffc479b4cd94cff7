# For the tests under qemu-user. The driver is on LD_LIBRARY_PATH, and is named by its file so that
# Meson adds no RUNPATH of its own.
shared_module('emulated_clone', 'emulated_clone.c', override_options: debug)

searches = {
  'plain': [],
  'runpath': ['-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../e2e/programs'],
  'rpath': ['-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../e2e/programs'],
}
foreach name, arguments : searches
  executable(
    'opener_' + name, 'opener.c',
    include_directories: root, dependencies: [cuda_headers, dl], override_options: debug,
    link_args: arguments + ['-Ltests/standin', '-l:libcuda.so.1'], link_depends: standin_driver,
  )
endforeach

if machine == 'aarch64'
  shared_module(
    'guarded_stubs', 'guarded_stubs.c', '../../../preload/core/loader.S',
    c_args: '-mbranch-protection=standard', link_args: '-nostartfiles',
    include_directories: root, override_options: debug,
  )
endif
