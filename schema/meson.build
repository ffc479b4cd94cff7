schema_sources = files('config.c', 'files.c', 'peer.c', 'python.c')

trace_sql = custom_target(
  'trace_sql',
  input: 'trace.sql',
  output: 'trace_sql.c',
  command: [python, files('../scripts/embed_text.py'), 'trace_sql', '@INPUT@', '@OUTPUT@'],
)
