/* Uses each way of making an NVTX range, and prints what a tool could change. */
#include "tests/e2e/programs/common.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static void *end_elsewhere(void *range) {
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void use_domain(const char *name) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA(name);
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(domain, "registered"),
    };
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePushA("crossing");
    nvtxDomainRangePop(domain);
    nvtxRangePop();
}

static int flood(void) {
    start();
    for (int i = 0; i < 3000000; i++) {
        nvtxRangePushA("flood");
        if (i % 100 == 0)
            launch(1, NULL);
        nvtxRangePop();
    }
    return 0;
}

int main(int count, char **arguments) {
    printf("%d\n", nvtxRangePushA("over before the first call"));
    printf("%d\n", nvtxRangePop());
    for (char **entry = environ; *entry; entry++)
        if (strstr(*entry, "NVTX_") == *entry)
            puts(*entry);
    if (count > 1 && strcmp(arguments[1], "no-gpu") == 0)
        return 0;
    if (count > 1 && strcmp(arguments[1], "flood") == 0)
        return flood();

    nvtxRangePushA("warm-up");
    start();
    launch(1, NULL);
    nvtxRangePop();
    nvtxRangePop(); /* one too many */

    nvtxRangeId_t whole = nvtxRangeStartW(L"wide \u00e9\u4e16");
    for (int step = 1; step <= 12; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        nvtxRangePushA(name);
        for (int layer = 0; layer < 3; layer++) {
            nvtxRangePushA("layer");
            launch(1, NULL);
            nvtxRangePop();
        }
        nvtxRangePop();
    }
    pthread_t other;
    CHECK(pthread_create(&other, NULL, end_elsewhere, &whole));
    CHECK(pthread_join(other, NULL));
    use_domain("mine");
    use_domain("NCCL");
    nvtxRangePushA(NULL);
    nvtxRangePop();
    nvtxRangePushA("never \"ended\"\n\x1b[2J");
    return 0;
}
