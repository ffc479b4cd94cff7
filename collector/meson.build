collector_dependencies = [
  dependency('sqlite3', version: '>= 3.31'),
  dependency('libdw'),
  dependency('json-c'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('m', required: false),
  dl,
]

collector_sources = [schema_sources, trace_sql] + files(
  'analysis/causes.c',
  'analysis/names.c',
  'analysis/quantiles.c',
  'analysis/roles.c',
  'base/db.c',
  'base/keymap.c',
  'base/trace.c',
  'ingest/batch.c',
  'ingest/checkpoint.c',
  'ingest/collect.c',
  'ingest/ingest.c',
  'ingest/join.c',
  'ingest/kernels.c',
  'ingest/merge.c',
  'ingest/reader.c',
  'ingest/recover.c',
  'ingest/stacks.c',
  'ingest/store.c',
  'ingest/symbols.c',
  'report/grid.c',
  'report/labels.c',
  'report/report_data.c',
  'report/report_heading.c',
  'report/report_kernels.c',
  'report/report_text.c',
  'report/sections.c',
  'report/table.c',
  'report/text.c',
)

collector = declare_dependency(
  link_with: static_library(
    'collector', collector_sources, include_directories: root, dependencies: collector_dependencies,
  ),
  include_directories: root,
  dependencies: collector_dependencies,
)

cli_sources = files(
  'cli/cli.c',
  'cli/collect.c',
  'cli/doctor.c',
  'cli/inputs.c',
  'cli/main.c',
  'cli/probe.c',
  'cli/query.c',
  'cli/record.c',
  'cli/recover.c',
  'cli/report.c',
  'cli/runner.c',
)
