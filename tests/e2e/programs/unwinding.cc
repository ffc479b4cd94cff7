// A C++ plugin whose destructors have to run, at a throw and at pthread_exit, after a cold launch.
#include <cstdio>
#include <pthread.h>

namespace {
class Announcer {
    const char *text;

  public:
    explicit Announcer(const char *words) : text(words) {
    }
    ~Announcer() {
        std::puts(text);
    }
};

void *leave(void *) {
    Announcer announcer{"unwound at pthread_exit"};
    pthread_exit(nullptr);
}
} // namespace

extern "C" void unwind() {
    try {
        Announcer announcer{"unwound at a throw"};
        throw 1;
    } catch (int) {
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
}
