#include "rewrite/stored.h"

/* Everything is a run of bytes after its length, in whole words. */
static void put(Job *job, Buffer *out, const void *data, size_t size)
{
    buffer_append(job, out, &(uint64_t){size}, sizeof(uint64_t));
    buffer_append(job, out, data, size);
    buffer_append(job, out, NULL, -size % sizeof(uint64_t));
}

#define PUT_NUMBERS(job, out, ...)                                                                 \
    put(job, out, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))
#define PUT_VECTOR(job, out, vec) put(job, out, (vec)->items, (vec)->count * sizeof *(vec)->items)

/* The next run, which holds `count` items of `size` bytes, or any number for SIZE_MAX. */
static Bytes take(Job *job, Bytes *rest, size_t count, size_t size)
{
    const size_t word = sizeof(uint64_t);
    uint64_t length = rest->size < word ? UINT64_MAX : load_le(rest->data, word);
    if (length > rest->size || word + align_up(length, word) > rest->size || length % size ||
        (count != SIZE_MAX && length / size != count))
        fail(job, REASON_DAMAGED_IMAGE, "a stored kernel is cut short");
    Bytes run = {rest->data + word, length};
    *rest = (Bytes){run.data + align_up(length, word), rest->size - word - align_up(length, word)};
    return run;
}

static void put_subroutine(Job *job, Buffer *key, const Subroutine *subroutine)
{
    put(job, key, subroutine->name, subroutine->name ? strlen(subroutine->name) : 0);
    PUT_NUMBERS(job, key, subroutine->offset, subroutine->size);
}

void stored_add_key(Job *job, Buffer *key, const Kernel *kernel)
{
    PUT_NUMBERS(job, key, kernel->cubin->sm, kernel->registers, kernel->parameter_base,
                kernel->parts.count, kernel->has_late_callees, kernel->shares_constants);
    VEC_EACH (part, &kernel->parts) {
        const Listing *listing = &part->listing;
        put(job, key, listing->text.data, listing->text.size);
        put_subroutine(job, key, &(Subroutine){listing->name});
        PUT_NUMBERS(job, key, listing->is_kernel, listing->registers, part->signature.size,
                    part->is_target, part->escapes, listing->subroutines.count,
                    listing->far_calls.count, listing->jump_tables.count);
        PUT_VECTOR(job, key, &part->pointer_calls);
        VEC_EACH (subroutine, &listing->subroutines)
            put_subroutine(job, key, subroutine);
        VEC_EACH (call, &listing->far_calls)
            put_subroutine(job, key, call);
        VEC_EACH (table, &listing->jump_tables) {
            PUT_NUMBERS(job, key, table->branch);
            PUT_VECTOR(job, key, &table->targets);
        }
    }
}

typedef struct {
    uint64_t tag, blamed;
} StoredSite;

void stored_write(Job *job, Buffer *out, const Kernel *kernel, const Rewritten *rewritten)
{
    const KernelChanges *changes = &rewritten->changes;
    PUT_NUMBERS(job, out, changes->registers, changes->added_stack, changes->added_parameter.offset,
                changes->added_parameter.size, rewritten->gaps, rewritten->has_linkage,
                rewritten->reach.reads, rewritten->reach.writes, rewritten->reach.stores);
    for (size_t p = 0; p < kernel->parts.count; p++) {
        const Selection *selection = &rewritten->parts[p].selection;
        VEC(StoredSite) sites = {0};
        VEC_EACH (site, &selection->sites)
            *VEC_ADD(job, &sites) = (StoredSite){site->tag, site->blamed};
        put(job, out, changes->parts[p].text.data, changes->parts[p].text.size);
        PUT_VECTOR(job, out, &changes->parts[p].moved);
        PUT_NUMBERS(job, out, changes->parts[p].entrance, changes->parts[p].registers);
        PUT_VECTOR(job, out, &sites);
        put(job, out, selection->for_report.data, selection->for_report.size);
    }
}

Rewritten stored_read(Job *job, const Kernel *kernel, Bytes bytes)
{
    uint64_t numbers[9];
    memcpy(numbers, take(job, &bytes, 1, sizeof numbers).data, sizeof numbers);
    NewCode *code = NEW(job, NewCode, kernel->parts.count);
    Rewritten result = {{code,
                         (unsigned)numbers[0],
                         (uint32_t)numbers[1],
                         {(uint32_t)numbers[2], (uint32_t)numbers[3]}},
                        NEW(job, RewrittenPart, kernel->parts.count),
                        .gaps = (unsigned)numbers[4],
                        .has_linkage = numbers[5],
                        .reach = {numbers[6], numbers[7], numbers[8]}};
    for (size_t p = 0; p < kernel->parts.count; p++) {
        RewrittenPart *part = &result.parts[p];
        part->program = program_decode(job, kernel->arch, &kernel->parts.items[p].listing);
        uint32_t count = part->program->count;
        code[p].text = take(job, &bytes, SIZE_MAX, INSN_SIZE);
        code[p].moved =
            (Indices){(uint32_t *)take(job, &bytes, count, sizeof(uint32_t)).data, count};
        const uint8_t *pair = take(job, &bytes, 2, sizeof(uint64_t)).data;
        code[p].entrance = (uint32_t)load_le(pair, sizeof(uint64_t));
        code[p].registers = (unsigned)load_le(pair + sizeof(uint64_t), sizeof(uint64_t));
        Bytes sites = take(job, &bytes, SIZE_MAX, sizeof(StoredSite));
        for (const StoredSite *site = (const StoredSite *)sites.data;
             (const uint8_t *)site < sites.data + sites.size; site++) {
            if (site->blamed >= count)
                fail(job, REASON_DAMAGED_IMAGE, "a stored site lies outside its kernel");
            *VEC_ADD(job, &part->selection.sites) =
                (Site){.tag = site->tag, .blamed = (uint32_t)site->blamed};
        }
        part->selection.for_report = take(job, &bytes, SIZE_MAX, 1);
        result.site_count += (uint32_t)part->selection.sites.count;
    }
    return result;
}
