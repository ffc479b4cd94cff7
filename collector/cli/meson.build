cli_sources = files(
  'analyse.c',
  'caches.c',
  'check.c',
  'check_stalls.c',
  'check_start.c',
  'cli.c',
  'coldwarm.c',
  'collect.c',
  'compare.c',
  'detached.c',
  'doctor.c',
  'export.c',
  'other_caches.c',
  'gate.c',
  'inputs.c',
  'main.c',
  'merge.c',
  'opencl_probe.c',
  'output.c',
  'preloads.c',
  'probe.c',
  'query.c',
  'record.c',
  'recover.c',
  'report.c',
  'reruns.c',
  'run.c',
  'runner.c',
  'runner_trace.c',
  'sides.c',
  'survivors.c',
  'time_option.c',
  'trace_draft.c',
  'tune.c',
  'until.c',
  'watch.c',
)

foreach file : ['check.sql', 'doctor.sql', 'gate.sql', 'query.sql', 'until.sql']
  queries += custom_target(input: file, kwargs: from_sql)
endforeach

subdir('plan')
subdir('tune')
