/* CPython, its standard library and its installed packages. */
#include "collector/frameworks/framework.h"

const struct framework framework_python = {
    .activities =
        LIST_OF(struct activity,
                {"Python imports", CAUSE_HOST_WORK, {.file = "<frozen importlib._bootstrap>"}}),
    .pools = LIST_OF(struct named_place,
                     {"multiprocessing", {"*_Popen", "*/multiprocessing/context.py"}}),
    .stall_remedies =
        LIST_OF(struct remedy, {CAUSE_GC, "generation 2",
                                .fix = "Call gc.freeze() once the program has loaded what it "
                                       "keeps, so that later collections skip those objects."}),
    .repeat_remedies = LIST_OF(
        struct remedy,
        {CAUSE_GC, .fix = "Don't call gc.collect() in each pass. If nothing "
                          "does, call gc.freeze() once the program has loaded what it keeps."}),
    .runtime = LIST_OF(struct place, {.object = "*/libpython*"}, {.object = "*/bin/python*"},
                       {.object = "*/lib-dynload/*"}, {.object = "*/libffi*"}),
    .libraries = LIST_OF(struct place, {.object = "*/site-packages/*"},
                         {.object = "*/dist-packages/*"}, {.file = "*/site-packages/*"},
                         {.file = "*/dist-packages/*"}, {.file = "*/lib/python3*/*"},
                         {.file = "*/lib64/python3*/*"}, {.file = "<frozen *"}, {.file = "<shim>"}),
    .remedies =
        LIST_OF(struct remedy,
                {CAUSE_HOST_WORK, "Python imports", NULL,
                 "Import those modules at the top of the program, or run one pass {early}."}),
    .downloads = PATTERNS("*/pip", "*/uv", "*/pypoetry"),
    .keepings = LIST_OF(struct keeping,
                        {"bytecode", "Python's bytecode", "PYTHONPYCACHEPREFIX",
                         .is_bytecode = true, .is_off_by_default = true, .may_be_read_only = true}),
};
