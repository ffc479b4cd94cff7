program = {
  'include_directories': root,
  'dependencies': [cuda_headers, threads, dl],
  'link_with': standin_driver,
}
debug = unsanitized + ['debug=true', 'optimization=2']

foreach name : ['launcher', 'copier']
  executable(name, name + '.c', override_options: debug, kwargs: program)
  executable(
    name + '_per_thread', name + '.c',
    c_args: '-DCUDA_API_PER_THREAD_DEFAULT_STREAM', override_options: debug, kwargs: program,
  )
endforeach
# aarch64 has no fork system call.
raw_fork = machine == 'aarch64' ? ['-DSYS_fork=SYS_clone,SIGCHLD,0,0,0,0'] : []
executable(
  'guest', 'guest.c', export_dynamic: true, build_rpath: '$ORIGIN', c_args: raw_fork,
  override_options: debug, kwargs: program,
)
shared_module('plugin', 'plugin.c', override_options: debug, kwargs: program)
shared_module(
  'go_between', 'go_between.c', override_options: unsanitized + ['optimization=1'], kwargs: program,
)
shared_module('marking_plugin', 'marking_plugin.c', override_options: debug, kwargs: program)
foreach build : ['1', '2']
  shared_module(
    'device_code_' + build, 'device_code.c', c_args: '-DBUILD=' + build,
    link_args: '-Wl,--build-id', override_options: debug, kwargs: program,
  )
endforeach
shared_module('neighbour', 'neighbour.c', dependencies: dl, override_options: debug)
executable(
  'statement', 'statement.c', override_options: unsanitized + ['debug=false'], kwargs: program,
)

lenient = {'c_args': '-Wno-unused-parameter', 'override_options': debug}
executable('steady', 'steady.c', kwargs: program + lenient)
executable('annotated', 'annotated.c', override_options: debug, kwargs: program)
shared_module('ranges', 'ranges.c', override_options: debug, kwargs: program)
executable('cramped', 'cramped.c', override_options: debug, kwargs: program)
if dependency('OpenCL', required: false).found()
  executable(
    'cramped_cl', 'cramped_cl.c',
    include_directories: root, dependencies: [dependency('OpenCL'), threads], override_options: debug,
  )
endif
executable('starved', 'starved.c', export_dynamic: true, override_options: debug, kwargs: program)
executable('reaper', 'reaper.c', override_options: debug, kwargs: program)
executable('served', 'served.c', override_options: debug, kwargs: program)
executable('slow_start', 'slow_start.c', override_options: debug, kwargs: program)
executable('long_run', 'long_run.c', override_options: debug, kwargs: program)
executable('host_side', 'host_side.c', override_options: debug, kwargs: program)
foreach name : ['nolocks', 'noperf']
  executable(name, name + '.c', include_directories: root, override_options: debug)
endforeach
shared_module('slow_plugin', 'slow_plugin.c', override_options: debug, kwargs: program)
shared_module('pretend_nfs', 'pretend_nfs.c', c_args: '-U_FILE_OFFSET_BITS', override_options: debug)
shared_module('unwinding', 'unwinding.cc', dependencies: threads, override_options: debug)

other_cupti = shared_library('cupti_other', 'other_cupti.c', kwargs: lenient)
foreach name, cupti : {'client_13': standin_cupti, 'client_other': other_cupti}
  shared_module(
    name, 'cupti_client.c', dependencies: cuda_headers, link_with: cupti, override_options: debug,
  )
endforeach

foreach sanitizer : ['address', 'thread']
  executable(
    'launcher_' + sanitizer, 'launcher.c',
    c_args: '-fsanitize=' + sanitizer, link_args: '-fsanitize=' + sanitizer,
    override_options: debug, kwargs: program,
  )
endforeach
