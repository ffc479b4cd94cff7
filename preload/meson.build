# Only headers are needed: the driver and CUPTI are found at run time.
found = run_command(
  files('../scripts/find-cuda-headers'), get_option('driver_headers'), check: false,
)
if found.returncode() != 0
  error(found.stderr().strip())
endif
cuda_include = found.stdout().strip().split('\n')
message('CUDA headers:', cuda_include)
cuda_arguments = []
foreach folder : cuda_include
  cuda_arguments += '-isystem' + folder
endforeach
cuda_headers = declare_dependency(compile_args: cuda_arguments)

wrappers = custom_target(
  'wrappers',
  input: ['cuda/calls.txt', cuda_include[0] / 'cudaTypedefs.h'],
  output: ['wrappers.c', 'exports.map'],
  command: [python, files('../scripts/generate_wrappers.py'), '@INPUT@', '@OUTPUT@'],
)

threads = dependency('threads')
dl = cc.find_library('dl', required: false)
shim_dependencies = [cuda_headers, threads, dl]

shim_sources = [schema_sources, wrappers[0]] + files(
  'core/call.c',
  'core/clock.c',
  'core/fork_guard.c',
  'core/handle_map.c',
  'core/identity.c',
  'core/intervals.c',
  'core/loader.S',
  'core/loads.c',
  'core/lookup.c',
  'core/message.c',
  'core/objects.c',
  'core/own_memory.c',
  'core/sanitizers.c',
  'core/scripts.c',
  'core/session.c',
  'core/spawn.c',
  'core/spool.c',
  'core/stacks.c',
  'core/watch.c',
  'cuda/call.c',
  'cuda/contexts.c',
  'cuda/copies.c',
  'cuda/cupti.c',
  'cuda/cupti_library.c',
  'cuda/cupti_records.c',
  'cuda/driver.c',
  'cuda/functions.c',
  'cuda/graphs.c',
  'cuda/image.c',
  'cuda/init.c',
  'cuda/launches.c',
  'cuda/local_memory.c',
  'cuda/modules.c',
  'cuda/proc_address.c',
  'host/compilers.c',
  'host/nvtx.c',
  'host/nvtx_attach.c',
)
