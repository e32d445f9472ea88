#include "cubin/attributes.h"

#include "sass/insn.h"

bool attribute_next(Job *job, Bytes *rest, Attribute *attribute)
{
    if (!rest->size)
        return false;
    if (rest->size < 4)
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: an attribute is cut off");
    *attribute = (Attribute){rest->data[0], rest->data[1], (uint16_t)load_le(rest->data + 2, 2),
                             rest->data + 4};
    size_t size = 4 + (attribute->format == FORMAT_SIZED ? attribute->value : 0);
    if (!attribute->format || attribute->format > FORMAT_SIZED || size > rest->size)
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: attribute 0x%x has format %u and size %zu",
             attribute->id, attribute->format, size);
    size = MIN(align_up(size, 4), rest->size);
    rest->data += size;
    rest->size -= size;
    return true;
}

size_t attribute_words(const Attribute *attribute)
{
    return attribute->format == FORMAT_SIZED ? attribute->value / 4 : 0;
}

uint32_t attribute_word(Job *job, const Attribute *attribute, size_t index)
{
    if (index >= attribute_words(attribute))
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: attribute 0x%x is too short",
             attribute->id);
    return (uint32_t)load_le(attribute->payload + 4 * index, 4);
}

size_t attribute_append(Job *job, Buffer *out, const Attribute *attribute)
{
    uint32_t header = attribute->format | attribute->id << 8 | (uint32_t)attribute->value << 16;
    buffer_append(job, out, &header, sizeof header);
    size_t size = attribute->format == FORMAT_SIZED ? attribute->value : 0;
    size_t payload = buffer_append(job, out, attribute->payload, size);
    buffer_append(job, out, NULL, align_up(size, 4) - size);
    return payload;
}

/* The words in the entry at word `at` of a record whose entries start with a code offset; 0 for a
   record that has no code offsets. */
static size_t entry_words(Job *job, const Attribute *attribute, size_t at)
{
    /* Exits, reads of CTAID, cache modifiers, system atomics, cooperative and warp-wide
       instructions, emulated f16 atomics, system calls, system fences. */
    static const uint8_t lists[] = {0x1c, 0x1d, 0x25, 0x27, 0x28, 0x2d, 0x31, 0x46, 0x47};
    /* Emulated 16-bit atomics with their register, loads with their unused bytes. */
    static const uint8_t pairs[] = {0x2e, 0x44};
    static const uint8_t without_offsets[] = {0x05, 0x0a, 0x0f, 0x10, 0x11, 0x12, 0x17, 0x1e,
                                              0x23, 0x29, 0x2f, 0x32, 0x33, 0x36, 0x37, 0x3d,
                                              0x3f, 0x42, 0x45, 0x48, 0x4f, 0x66};
    enum {
        MBARRIER_OFFSETS = 0x39
    };
    if (memchr(lists, attribute->id, sizeof lists))
        return 1;
    if (memchr(pairs, attribute->id, sizeof pairs))
        return 2;
    if (attribute->id == MBARRIER_OFFSETS)
        return 4;
    if (attribute->id == ATTR_INDIRECT_BRANCH_TARGETS) /* its targets keep their offsets */
        return 3 + (size_t)attribute_word(job, attribute, at + 2);
    if (!memchr(without_offsets, attribute->id, sizeof without_offsets))
        fail(job, REASON_UNKNOWN_METADATA, "attribute 0x%x may hold code offsets", attribute->id);
    return 0;
}

void attribute_append_moved(Job *job, Buffer *out, const Attribute *attribute, const Indices *moved)
{
    if (attribute->id == ATTR_ANNOTATIONS) /* only profilers read them */
        return;
    size_t payload = attribute_append(job, out, attribute);
    for (size_t at = 0, step; at < attribute_words(attribute); at += step) {
        step = entry_words(job, attribute, at);
        if (!step)
            return;
        uint32_t offset = attribute_word(job, attribute, at);
        if (offset % INSN_SIZE || offset / INSN_SIZE >= moved->count)
            fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: attribute 0x%x lists offset 0x%x",
                 attribute->id, offset);
        store_le(out->items + payload + 4 * at, 4, moved->items[offset / INSN_SIZE]);
    }
}
