unit = {'dependencies': [cmocka, collector, threads], 'c_args': '-Wno-unused-parameter'}

foreach name : ['causes', 'join', 'names', 'quantiles', 'text']
  test(name, executable('test_' + name, 'test_' + name + '.c', kwargs: unit))
endforeach
test(
  'handle_map',
  executable('test_handle_map', 'test_handle_map.c', '../../preload/core/handle_map.c', kwargs: unit),
)
