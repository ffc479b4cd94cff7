/* Defaults for a program that was built with a sanitizer. Its own functions of these names, and
 * its environment, come before them. */
#define EXPORTED __attribute__((visibility("default")))

/* ASan aborts if any library is preloaded ahead of it, for fear that it defines malloc. */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

/* TSan sees our calls to memcpy and malloc, but not the atomics that order them. */
EXPORTED const char *__tsan_default_suppressions(void) {
    return "race:libaccspy.so\n";
}
