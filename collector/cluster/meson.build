collector_sources += files(
  '../cli/output.c',
  '../report/report_rank_kernels.c',
  '../report/report_ranks.c',
  '../report/report_slowest.c',
  'clocks.c',
  'job.c',
  'plan.c',
  'progress.c',
)
