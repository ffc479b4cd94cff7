# Like the real ones, the doubles bind their own calls and addresses to themselves.
standin = {
  'include_directories': root,
  'dependencies': [cuda_headers, threads, dl],
  'c_args': ['-Wno-unused-parameter', '-Wno-deprecated-declarations'],
  'link_args': '-Wl,-Bsymbolic',
  'override_options': unsanitized,
}
standin_driver = shared_library(
  'cuda', 'driver.c', 'events.c', 'kernels.c', 'memory.c', soversion: 1, kwargs: standin,
)
standin_cupti = shared_library(
  'cupti', 'cupti.c', soversion: 13, link_with: standin_driver, kwargs: standin,
)

# A program's own profiler, with each way of having CUPTI.
another_cupti = shared_library(
  'cupti-1a2b', 'cupti.c', soversion: 12, link_with: standin_driver, kwargs: standin,
)
profiler = files('../gpu/programs/profiler.c')
shared_module('profiler_linked', profiler, link_with: standin_cupti, kwargs: standin)
shared_module('profiler_other', profiler, link_with: another_cupti, kwargs: standin)
static_cupti = static_library('cupti_static', 'cupti.c', pic: true, kwargs: standin)
foreach style : ['gnu', 'sysv']
  hidden = standin + {'link_args': ['-Wl,--exclude-libs=ALL', '-Wl,--hash-style=' + style]}
  shared_module(
    'profiler_built_in_' + style, profiler, link_with: [static_cupti, standin_driver], kwargs: hidden,
  )
endforeach
executable(
  'profiled', profiler, '../gpu/programs/profiled.c',
  link_with: [static_cupti, standin_driver], kwargs: standin + {'link_args': '-no-pie'},
)

shared_library('nvidia-ptxjitcompiler', 'compiler.c', soversion: 1, kwargs: standin)

foreach name : ['nvrtc', 'nvJitLink', 'cublas', 'cufft', 'cudnn']
  last_library = shared_library(
    name, 'libraries.c', soversion: 13, link_with: standin_driver, kwargs: standin,
  )
endforeach
shared_library('torch_cuda', 'torch.c', link_with: last_library, kwargs: standin)

# For scripts/benchmark.py.
timed = {'include_directories': root, 'override_options': unsanitized + ['optimization=2']}
foreach name : ['standin_loop', 'standin_kernels', 'standin_threads']
  executable(
    name, '../bench' / name + '.c',
    dependencies: [cuda_headers, threads], link_with: standin_driver, kwargs: timed,
  )
endforeach
executable('start_up', '../bench/start_up.c', kwargs: timed)
shared_library('empty', '../bench/empty.c', kwargs: timed)
