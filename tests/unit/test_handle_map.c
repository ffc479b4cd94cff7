#include "preload/core/handle_map.h"
#include "tests/unit/unit.h"

enum { KEYS = 3000 };

static void agrees_with_an_array(void **unused) {
    struct handle_map map = HANDLE_MAP_INIT;
    static uint64_t model[KEYS];
    uint64_t seed = 3;
    for (int step = 0; step < 100000; step++) {
        uint64_t key = next_random(&seed) % KEYS;
        uint64_t handle = (key / 3 + 1) << 12;
        uint64_t value = next_random(&seed) % 4;
        struct handle_owner owner = {.module = 1 + key % 10};
        assert_int_equal(handle_map_get(&map, handle, key % 3), model[key]);
        if (step % 997 == 0) {
            handle_map_remove_owned(&map, owner);
            for (size_t i = key % 10; i < KEYS; i += 10)
                model[i] = 0;
        } else if (step % 2) {
            handle_map_set(&map, handle, key % 3, value, owner);
            model[key] = value;
        } else {
            model[key] = model[key] ? model[key] : value;
            assert_int_equal(handle_map_add(&map, handle, key % 3, value, owner), model[key]);
        }
    }
    assert_int_equal(handle_map_get(&map, 0, 0), 0);
    handle_map_reset(&map);
}

static struct handle_map shared = HANDLE_MAP_INIT;
static _Atomic bool done;

static void *count_misses(void *misses) {
    while (!done)
        *(long *)misses += handle_map_get(&shared, 1, 0) != 42;
    return NULL;
}

static void a_reader_never_misses_while_the_table_is_replaced(void **unused) {
    const struct handle_owner nobody = {0};
    handle_map_set(&shared, 1, 0, 42, nobody);
    long misses = 0;
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, count_misses, &misses), 0);
    for (uint64_t handle = 2; handle < 200000; handle++) {
        handle_map_set(&shared, handle, 0, 1, nobody);
        handle_map_set(&shared, handle, 0, 0, nobody);
    }
    done = true;
    pthread_join(reader, NULL);
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array),
        cmocka_unit_test(a_reader_never_misses_while_the_table_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
