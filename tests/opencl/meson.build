loader = dependency('OpenCL', required: false)
if has_opencl and loader.found()
  foreach source : [
    'programs/cl_tour.c', 'programs/binaries_cl.c', 'programs/events_cl.c',
    '../bench/launch_loop_cl.c',
    '../../examples/transpose_cl.c', '../../examples/steady/empty_kernel_cl.c',
  ]
    executable(
      fs.stem(source), source,
      include_directories: root, dependencies: [loader, dependency('threads')],
      override_options: debug,
    )
  endforeach
endif
