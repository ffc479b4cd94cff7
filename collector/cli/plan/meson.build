cli_sources += files(
  'apply.c',
  'caches.c',
  'file.c',
  'plan.c',
  'read_ahead.c',
  'tree.c',
  'trust.c',
)
