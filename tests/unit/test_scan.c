/* The agent's search of copied data, against a reference that decodes each value. */
#include "record/journal.h"
#include "support.h"
#include "tools/fp/probes/scan.h"

static uint64_t ieee_class(uint64_t value, unsigned bytes, unsigned fraction_bits)
{
    uint64_t magnitude = value & (UINT64_MAX >> (65 - 8 * bytes));
    uint64_t top_exponent = (1ULL << (8 * bytes - 1 - fraction_bits)) - 1;
    bool is_bf16_inf = fraction_bits == 10 && magnitude == 0x7f80;
    if (magnitude >> fraction_bits != top_exponent || is_bf16_inf)
        return 0;
    return found_bit(bytes, magnitude != top_exponent << fraction_bits);
}

static uint64_t reference(Bytes data)
{
    static const unsigned formats[][2] = {{1, 2}, {2, 10}, {2, 7}, {4, 23}, {8, 52}};
    uint64_t found = 0;
    for (size_t f = 0; f < COUNT(formats); f++)
        for (size_t at = 0, bytes = formats[f][0]; at + bytes <= data.size; at += bytes)
            found |= ieee_class(load_le(data.data + at, bytes), bytes, formats[f][1]);
    return found;
}

static void every_leading_pair_of_bytes_at_every_place(void **state)
{
    (void)state;
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        for (size_t at = 0; at < 23; at++) {
            uint8_t data[24] = {0};
            store_le(data + at, 2, pair);
            Bytes bytes = {data, pair % 2 ? sizeof data : at + 2};
            assert_int_equal(scan_for_exceptions(bytes), reference(bytes));
        }
    }
}

static void one_value_in_much_data(void **state)
{
    (void)state;
    static uint8_t data[100008];
    assert_int_equal(scan_for_exceptions((Bytes){data, sizeof data}), 0);
    for (size_t at = 0; at < sizeof data; at += 4000) {
        store_le(data + at, 8, 0xfff0000000000001);
        assert_true(scan_for_exceptions((Bytes){data, sizeof data}) & found_bit(8, true));
        assert_int_equal(scan_for_exceptions((Bytes){data, at}), 0);
        store_le(data + at, 8, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_leading_pair_of_bytes_at_every_place),
        cmocka_unit_test(one_value_in_much_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
