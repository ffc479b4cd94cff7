collector_sources += files(
  'batch.c',
  'clocks.c',
  'events.c',
  'merge.c',
  'migration.c',
  'outlines.c',
  'plan.c',
  'presented.c',
  'shape_times.c',
  'trace.c',
  'unread.c',
)

foreach file : [
  'catalog.sql',
  'checkpoint.sql',
  'clocks.sql',
  'cold.sql',
  'events.sql',
  'kernels.sql',
  'merge.sql',
  'migration.sql',
  'plan.sql',
  'presented.sql',
  'process.sql',
  'rules.sql',
  'stacks.sql',
  'stalls.sql',
  'start.sql',
  'steady.sql',
  'timeline.sql',
  'trace.sql', 'unread.sql',
  'tuning.sql',
  'watch.sql',
]
  queries += custom_target(input: file, kwargs: from_sql)
endforeach
