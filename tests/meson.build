subdir('standin')
subdir('e2e/programs')
subdir('unit')
