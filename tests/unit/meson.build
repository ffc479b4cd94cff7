unit = {'dependencies': [cmocka, collector, threads], 'c_args': '-Wno-unused-parameter'}

foreach name : ['batch', 'join', 'keymap', 'names', 'quantiles', 'spans', 'text']
  test(name, executable('test_' + name, 'test_' + name + '.c', kwargs: unit))
endforeach
test(
  'occupancy',
  executable(
    'test_occupancy', 'test_occupancy.c',
    dependencies: [cmocka, collector, cuda_headers], c_args: unit['c_args'],
  ),
)
test(
  'handle_map',
  executable('test_handle_map', 'test_handle_map.c', '../../preload/core/handle_map.c', kwargs: unit),
)
test(
  'spool',
  executable(
    'test_spool', 'test_spool.c', '../../collector/ingest/reader.c', '../../preload/core/clock.c',
    '../../preload/core/spool.c', '../../common/peer.c', '../../common/urls.c',
    include_directories: root,
    dependencies: [cmocka, threads],
    c_args: ['-fsanitize=thread', '-Wno-unused-parameter'],
    link_args: '-fsanitize=thread',
    override_options: unsanitized,
  ),
)
