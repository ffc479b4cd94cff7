add_languages('cpp', native: false)

subdir('standin')
subdir('unit')
subdir('unoptimised')
subdir('e2e/programs')
subdir('opencl')
subdir('install/programs')
if get_option('fuzz')
  subdir('fuzz')
endif
