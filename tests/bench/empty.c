/* A library that does nothing, for start_up to preload. */
typedef int nothing;
