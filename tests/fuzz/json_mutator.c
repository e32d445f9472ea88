#include "json_mutator.h"

#include "base/vec.h"

#include <jansson.h>
#include <stdlib.h>

Bytes take_part(Bytes *rest)
{
    size_t size = strnlen((const char *)rest->data, rest->size);
    Bytes part = {rest->data, size};
    size = MIN(size + 1, rest->size);
    *rest = (Bytes){rest->data + size, rest->size - size};
    return part;
}

typedef struct {
    json_t *holder;
    const char *key; /* null in a list */
    size_t index;
    json_t *value;
} Slot;

typedef VEC(Slot) Slots;

static void list_slots(Job *job, json_t *holder, Slots *slots)
{
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach (holder, key, value) {
        *VEC_ADD(job, slots) = (Slot){holder, key, 0, value};
        list_slots(job, value, slots);
    }
    json_array_foreach(holder, index, value)
    {
        *VEC_ADD(job, slots) = (Slot){holder, NULL, index, value};
        list_slots(job, value, slots);
    }
}

static void change_value(const Slots *slots, unsigned *seed)
{
    /* clang-format off */
    static const char *const odd[] = {
        "null", "true", "false", "0", "1", "2", "-1", "65535", "2147483647", "2147483648",
        "4294967295", "9223372036854775807", "-9223372036854775808", "0.5", "-1e99", "1e308",
        "1e-320", "\"\"", "\"<\\u001b\\n%s\"", "[]", "{}", "[0]", "[{}]", "[[]]",
    };
    /* clang-format on */
    Slot slot = slots->items[(size_t)rand_r(seed) % slots->count];
    int way = rand_r(seed) % 8;
    if (!way) {
        (void)(slot.key ? json_object_del(slot.holder, slot.key)
                        : json_array_remove(slot.holder, slot.index));
        return;
    }
    if (way == 1 && !slot.key) {
        json_array_append_new(slot.holder, json_deep_copy(slot.value));
        return;
    }
    json_t *value = way < 4
                        ? json_deep_copy(slots->items[(size_t)rand_r(seed) % slots->count].value)
                        : json_loads(odd[(size_t)rand_r(seed) % COUNT(odd)], JSON_DECODE_ANY, NULL);
    (void)(slot.key ? json_object_set_new(slot.holder, slot.key, value)
                    : json_array_set_new(slot.holder, slot.index, value));
}

__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* libFuzzer finds it among the exported symbols. */
__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t most, unsigned seed)
{
    Bytes rest = {data, size}, part = take_part(&rest);
    if (rest.size && rand_r(&seed) % 2)
        part = take_part(&rest);
    json_t *root = json_loadb((const char *)part.data, part.size, 0, NULL);
    Job job = {0};
    Slots slots = {0};
    list_slots(&job, root, &slots);
    char *text = NULL;
    if (slots.count && rand_r(&seed) % 3) {
        change_value(&slots, &seed);
        text = json_dumps(root, JSON_COMPACT);
    }
    json_decref(root);
    job_release(&job);
    size_t start = (size_t)(part.data - data), tail = size - start - part.size;
    size_t length = text ? strlen(text) : most + 1;
    if (start + length + tail <= most) {
        memmove(data + start + length, part.data + part.size, tail);
        memcpy(data + start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    }
    free(text);
    return start + length + tail <= most ? start + length + tail
                                         : LLVMFuzzerMutate(data, size, most);
}
