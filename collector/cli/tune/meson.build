cli_sources += files(
  'bytecode.c',
  'candidates.c',
  'draft.c',
  'judge.c',
  'measure.c',
  'page_cache.c',
  'recipes.c',
  'summary.c',
  'trial.c',
)

foreach file : ['summary.sql', 'trial.sql']
  queries += custom_target(input: file, kwargs: from_sql)
endforeach
