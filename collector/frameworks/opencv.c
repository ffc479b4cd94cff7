/* OpenCV, which keeps the binaries of its OpenCL programs. Tried with 4.6 on PoCL. */
#include "collector/frameworks/framework.h"

const struct framework framework_opencv = {
    .libraries = PLACES({.object = "*/libopencv_*"}),
    .caches = LIST_OF(struct cache, {"OPENCV_OPENCL_CACHE_DIR",
                                     .off = SETTINGS({"OPENCV_OPENCL_CACHE_ENABLE",
                                                      PATTERNS("0", "[Ff]alse", "FALSE")})}),
    .keepings =
        LIST_OF(struct keeping, {"opencv", "OpenCV's OpenCL binaries", "OPENCV_OPENCL_CACHE_DIR",
                                 .yields_to = PATTERNS("XDG_CACHE_HOME")}),
};
