# Only headers are needed: the drivers and CUPTI are found at run time.
threads = dependency('threads')
dl = cc.find_library('dl', required: false)
# Every process that inherits LD_PRELOAD is spared two mappings, and a page for the empty _fini.
compact = declare_dependency(
  link_args: cc.get_supported_link_arguments('-Wl,-z,noseparate-code', '-Wl,-fini=none'),
)
# For core/plain_walk.c.
checked_unwinder = declare_dependency(link_args: '-Wl,--wrap=_Unwind_Find_FDE')
shim_dependencies = [threads, dl, compact, checked_unwinder]
call_tables = []

shim_sources = [common_sources, schema_sources]
subdir('core')

driver_headers = get_option('driver_headers')
if is_wheel and driver_headers == '' and not get_option('cuda').disabled()
  # They are among the build's requirements in pyproject.toml.
  driver_headers = run_command(
    installer, '-c', 'import nvidia.cu13; print(nvidia.cu13.__path__[0])', check: true,
  ).stdout().strip() / 'include'
endif
found = run_command(files('../scripts/find-cuda-headers'), driver_headers, check: false)
if found.returncode() != 0 and (get_option('cuda').enabled() or driver_headers != '')
  error(found.stderr().strip())
endif
has_cuda = found.returncode() == 0 and not get_option('cuda').disabled()
if has_cuda
  cuda_include = found.stdout().strip().split('\n')
  cuda_arguments = []
  foreach folder : cuda_include
    cuda_arguments += '-isystem' + folder
  endforeach
  cuda_headers = declare_dependency(compile_args: cuda_arguments)
  shim_dependencies += cuda_headers
  call_tables += ['cuda/calls.txt', cuda_include[0] / 'cudaTypedefs.h']
  subdir('cuda')
  subdir('early')
  shim_sources += files('host/compilers.c', 'host/nvtx.c', 'host/nvtx_attach.c')
endif

has_opencl = cc.has_header_symbol(
  'CL/cl.h', 'CL_QUEUE_PROPERTIES_ARRAY',
  args: '-DCL_TARGET_OPENCL_VERSION=300', required: get_option('opencl'),
)
if has_opencl
  opencl_header = run_command(
    files('../scripts/find-header'), 'CL/cl.h', cc.cmd_array(), get_option('c_args'), check: true,
  ).stdout().strip()
  call_tables += ['opencl/calls.txt', opencl_header]
  shim_sources += files(
    'opencl/call.c',
    'opencl/copies.c',
    'opencl/events.c',
    'opencl/init.c',
    'opencl/programs.c',
    'opencl/queues.c',
  )
endif

if not has_cuda and not has_opencl
  error(
    'There is no API to trace. Install opencl-c-headers, or run scripts/fetch-cuda-headers.',
  )
endif
summary({'CUDA': has_cuda, 'OpenCL': has_opencl}, section: 'APIs', bool_yn: true)

wrappers = custom_target(
  'wrappers',
  input: call_tables,
  output: ['wrappers.c', 'exports.map'],
  command: [python, files('../scripts/generate_wrappers.py'), '@OUTPUT@', '@INPUT@'],
  depend_files: '../scripts/call_tables.py',
)
shim_sources += wrappers[0]
