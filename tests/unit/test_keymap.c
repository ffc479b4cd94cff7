#include "collector/base/keymap.h"
#include "tests/unit/unit.h"

enum { KEYS = 700, STEPS = 100000 };

/* Keys are from 2 to 21 bytes long, and the map is kept about half full of them. */
static void it_agrees_with_an_array(void **unused) {
    struct keymap map = KEYMAP_OF(int);
    int *held[KEYS] = {0};
    size_t count = 0;
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        int number = (int)(next_random(&seed) % KEYS);
        unsigned char key[21] = {(unsigned char)(number / 20)};
        size_t bytes = 2 + (size_t)number % 20;
        assert_ptr_equal(keymap_find(&map, key, bytes), held[number]);
        if (next_random(&seed) % 2) {
            bool added;
            int *value = keymap_get(&map, key, bytes, &added);
            assert_int_equal(added, held[number] == NULL);
            assert_int_equal(*value, added ? 0 : number);
            *value = number;
            held[number] = value;
            count += added;
        } else {
            keymap_remove(&map, key, bytes);
            count -= held[number] != NULL;
            held[number] = NULL;
        }
        assert_int_equal(keymap_count(&map), count);
    }
    keymap_clear(&map, NULL);
    assert_int_equal(keymap_count(&map), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
