collector_sources += files(
  'clocks.c',
  'job.c',
  'plan.c',
  'progress.c',
)
