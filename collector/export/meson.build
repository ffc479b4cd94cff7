collector_sources += files(
  'destination.c',
  'heading.c',
  'page.c',
  'page_data.c',
  'page_job.c',
  'page_queries.c',
  'perfetto.c',
  'perfetto_queries.c',
  'tracks.c',
)

foreach part : [
  'base.js', 'causes.js', 'comparison.js', 'flame.js', 'job.js', 'kernels.js', 'main.js',
  'passes.js', 'style.css', 'table.js',
]
  symbol = 'page_' + part.underscorify()
  collector_sources += custom_target(
    symbol,
    input: 'page' / part,
    output: symbol + '.c',
    command: [python, files('../../scripts/embed_text.py'), symbol, '@INPUT@', '@OUTPUT@'],
  )
endforeach
