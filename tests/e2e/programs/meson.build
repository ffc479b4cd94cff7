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
executable('guest', 'guest.c', export_dynamic: true, override_options: debug, kwargs: program)
shared_module('plugin', 'plugin.c', override_options: debug, kwargs: program)
shared_module('neighbour', 'neighbour.c', dependencies: dl, override_options: debug)
executable(
  'statement', 'statement.c', override_options: unsanitized + ['debug=false'], kwargs: program,
)
