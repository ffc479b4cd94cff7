fuzzer = {'c_args': '-Wno-unused-parameter', 'link_args': '-fsanitize=fuzzer'}
alias_target(
  'fuzzers',
  executable('fuzz_reader', 'fuzz_reader.c', dependencies: collector, kwargs: fuzzer),
  executable('fuzz_collect', 'fuzz_collect.c', dependencies: collector, kwargs: fuzzer),
  executable(
    'fuzz_image', 'fuzz_image.c', '../../preload/cuda/image.c',
    include_directories: root, kwargs: fuzzer,
  ),
  executable('write_seed', 'write_seed.c', include_directories: root),
)
