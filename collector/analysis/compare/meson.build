collector_sources += files(
  'differences.c',
  'gate.c',
  'judge.c',
  'kernels.c',
  'levels.c',
  'pairs.c',
  'ratio.c',
  'result.c',
  'runs.c',
  'starts.c',
  'sums.c',
  'warm.c',
)

foreach file : [
  'gate.sql', 'judge.sql', 'kernels.sql', 'levels.sql', 'pairs.sql', 'runs.sql', 'starts.sql',
  'sums.sql', 'tables.sql', 'work.sql',
]
  queries += custom_target(input: file, kwargs: from_sql)
endforeach
