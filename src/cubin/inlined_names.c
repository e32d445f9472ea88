#include "cubin/inlined_names.h"

enum {
    OP_EXTENDED = 0,
    OP_FIXED_ADVANCE = 9,    /* its operand has two bytes */
    OP_INLINED_CALL = 0x90,  /* extended: the row of the call, and the name */
    OP_FUNCTION_NAME = 0x91, /* extended: the name */
    LONGEST_NAME = 16384
};

/* Reads a LEB128 number, and stops at `end`. */
static uint64_t read_number(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (size_t shift = 0; *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            break;
    }
    return value;
}

static uint8_t *write_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* A name that is not in the section becomes an empty one. */
static uint64_t keep_name(Job *job, InlinedNames *names, uint64_t offset)
{
    offset = MIN(offset, names->all.size);
    for (size_t i = names->moved.count; i--;)
        if (names->moved.items[i].before == offset)
            return names->moved.items[i].after;
    size_t room = MIN(names->all.size - offset, LONGEST_NAME);
    const char *name = room ? (const char *)names->all.data + offset : "";
    size_t after = buffer_append(job, &names->kept, name, strnlen(name, room));
    buffer_append(job, &names->kept, NULL, 1);
    *VEC_ADD(job, &names->moved) = (MovedName){offset, after};
    return after;
}

/* `body` is an extended operation without its length. */
static void append_moved(Job *job, InlinedNames *names, uint64_t base, Bytes body, Buffer *out)
{
    const uint8_t *at = body.data + 1, *end = body.data + body.size;
    uint8_t operation[24] = {OP_EXTENDED, 0, body.data[0]}, *next = operation + 3;
    if (body.data[0] == OP_INLINED_CALL)
        next = write_number(next, read_number(&at, end));
    next = write_number(next, keep_name(job, names, base + read_number(&at, end)));
    operation[1] = (uint8_t)(next - operation - 2);
    buffer_append(job, out, operation, (size_t)(next - operation));
}

/* Moves past one operation. Gives the body of an extended one, and nothing for the others. */
static Bytes read_operation(const uint8_t **at, const uint8_t *end, Bytes operand_counts)
{
    uint8_t opcode = *(*at)++;
    Bytes body = {0};
    if (opcode == OP_EXTENDED) {
        uint64_t length = read_number(at, end);
        body = (Bytes){*at, MIN(length, (size_t)(end - *at))};
        *at += body.size;
    } else if (opcode == OP_FIXED_ADVANCE && opcode <= operand_counts.size) {
        *at += MIN(2, end - *at);
    } else if (opcode <= operand_counts.size) {
        for (unsigned i = 0; i < operand_counts.data[opcode - 1]; i++)
            read_number(at, end);
    }
    return body;
}

bool inlined_names_move(Job *job, InlinedNames *names, uint64_t base, Bytes operand_counts,
                        Bytes rows, Buffer *out)
{
    const uint8_t *copied = rows.data, *end = rows.data + rows.size;
    for (const uint8_t *at = rows.data; at < end;) {
        const uint8_t *start = at;
        Bytes body = read_operation(&at, end, operand_counts);
        if (!body.size || (body.data[0] != OP_INLINED_CALL && body.data[0] != OP_FUNCTION_NAME))
            continue;
        buffer_append(job, out, copied, (size_t)(start - copied));
        append_moved(job, names, base, body, out);
        copied = at;
    }
    buffer_append(job, out, copied, (size_t)(end - copied));
    return copied != rows.data;
}
