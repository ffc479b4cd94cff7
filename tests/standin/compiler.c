/* The library that the driver loads when it has to compile. Only its name matters. */
const char standin_compiler[] = "stand-in";
