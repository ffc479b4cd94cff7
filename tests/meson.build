add_languages('cpp', native: false)

subdir('standin')
subdir('unit')
subdir('unoptimised')
subdir('e2e/programs')
subdir('opencl')
if get_option('fuzz')
  subdir('fuzz')
endif
