#include "litmus/kernels.h"

enum {
    ARRIVAL_POLLS = 1000,
    PAUSES = 4, /* chances to give way before an access */
    HASH_FACTOR = 0x2c1b3c6d
};

typedef struct {
    Ptx ptx;
    const Test *test;
    const Plan *plan;
    const Shape *shape;
    unsigned accesses; /* written so far */
} Writer;

#define LINE(...) ptx_line(&writer->ptx, __VA_ARGS__)

static size_t location_offset(const Test *test, const Shape *shape, size_t variable)
{
    size_t earlier = 0;
    for (size_t i = 0; i < variable; i++)
        earlier += test->variables.items[i].thread == IN_MEMORY;
    /* The odd location keeps one instance's locations from lying a power of two apart. */
    return earlier * (shape_instances(shape) + 1) * LOCATION_WORDS * sizeof(int32_t);
}

size_t memory_size(const Test *test, const Shape *shape)
{
    return MAX(location_offset(test, shape, test->variables.count), sizeof(int32_t));
}

static size_t row_offset(const Writer *writer, size_t row)
{
    return row * shape_instances(writer->shape) * sizeof(int32_t);
}

static const char *text_of(const Writer *writer, Value value)
{
    return job_format(writer->ptx.job, "%s%d", value.is_variable ? "v" : "", value.number);
}

static void open_kernel(Writer *writer, const char *name, unsigned threads)
{
    LINE(".visible .entry %s(.param .u64 memory_, .param .u64 results_, .param .u32 seed_,", name);
    LINE("    .param .u32 zero_) .maxntid %u {", threads);
    LINE(".reg .b64 memory, results, address;");
    LINE(".reg .b32 block, thread, team, seat, instance, zero, random, spins, scratch, sink;");
    LINE(".reg .b32 v<%d>, loaded<%d>;", MAX_VARIABLES, MAX_ROWS);
    LINE(".reg .pred p;");
    LINE("ld.param.u64 memory, [memory_];");
    LINE("ld.param.u64 results, [results_];");
    LINE("mov.u32 block, %%ctaid.x;");
    LINE("mov.u32 thread, %%tid.x;");
}

static void point_at_instance(Writer *writer)
{
    LINE("mad.wide.u32 memory, instance, %zu, memory;", LOCATION_WORDS * sizeof(int32_t));
    LINE("mad.wide.u32 results, instance, %zu, results;", sizeof(int32_t));
}

static void open_instance_kernel(Writer *writer, const char *name)
{
    open_kernel(writer, name, writer->shape->width);
    LINE("mad.lo.u32 instance, block, %u, thread;", writer->shape->width);
    point_at_instance(writer);
}

static void write_prepare(Writer *writer)
{
    const Test *test = writer->test;
    open_instance_kernel(writer, "prepare");
    for (size_t i = 0; i < test->variables.count; i++)
        if (test->variables.items[i].thread == IN_MEMORY)
            LINE("st.global.s32 [memory+%zu], %d;", location_offset(test, writer->shape, i),
                 test->variables.items[i].initial);
    LINE("st.global.s32 [results+%zu], 0;", row_offset(writer, ROW_ARRIVALS));
    LINE("st.global.s32 [results+%zu], 0;", row_offset(writer, ROW_GAVE_UP));
    LINE("}");
}

/* Saves the shown variables that belong to a thread, or that are IN_MEMORY. */
static void save_shown(Writer *writer, int thread)
{
    const Test *test = writer->test;
    for (size_t i = 0; i < test->shown.count; i++) {
        uint32_t variable = test->shown.items[i];
        if (test->variables.items[variable].thread != thread)
            continue;
        if (thread == IN_MEMORY)
            LINE("ld.global.s32 v%u, [memory+%zu];", variable,
                 location_offset(test, writer->shape, variable));
        LINE("st.global.s32 [results+%zu], v%u;", row_offset(writer, ROW_SHOWN + i), variable);
    }
}

static void write_collect(Writer *writer)
{
    open_instance_kernel(writer, "collect");
    save_shown(writer, IN_MEMORY);
    LINE("}");
}

static void next_random(Writer *writer)
{
    LINE("mad.lo.u32 random, random, %d, 1;", HASH_FACTOR);
    LINE("shr.u32 scratch, random, 15;");
    LINE("xor.b32 random, random, scratch;");
}

static void write_pauses(Writer *writer)
{
    next_random(writer);
    for (unsigned i = 0; i < PAUSES; i++) {
        LINE("and.b32 scratch, random, %u;", 1U << (16 + i));
        LINE("setp.ne.u32 p, scratch, 0;");
        LINE("@p nanosleep.u32 0;");
    }
}

/* Each access adds its own multiple of a parameter that is zero. The compiler then cannot tell
   which addresses are equal, so it cannot merge, forward or drop an access, or move one past a
   store. */
static void write_address(Writer *writer, const Statement *statement)
{
    if (writer->shape->pauses)
        write_pauses(writer);
    LINE("mad.wide.u32 address, zero, %u, memory;", ++writer->accesses);
    LINE("add.u64 address, address, %zu;",
         location_offset(writer->test, writer->shape, (size_t)statement->location));
}

static const char *semantics_of(const Writer *writer, const Statement *statement)
{
    return statement->scope
               ? job_format(writer->ptx.job, "%s.%s", statement->order, statement->scope)
               : statement->order;
}

static const char *type_of(const char *operation)
{
    return strstr("and or xor exch cas", operation) ? "b32" : "s32";
}

static void write_update(Writer *writer, const Statement *statement, size_t index)
{
    const char *operation = statement->operation, *semantics = semantics_of(writer, statement);
    const char *operands = text_of(writer, statement->values[0]);
    if (!strcmp(operation, "sub")) {
        LINE("neg.s32 scratch, %s;", operands);
        operation = "add";
        operands = "scratch";
    } else if (statement->value_count > 1) {
        operands =
            job_format(writer->ptx.job, "%s, %s", operands, text_of(writer, statement->values[1]));
    }
    /* PTX has no reduction that acquires, so such a one becomes an atomic. */
    if (statement->action == DO_REDUCE && !strstr(statement->order, "acq"))
        LINE("red.%s.global.%s.%s [address], %s;", semantics, operation, type_of(operation),
             operands);
    else
        LINE("atom.%s.global.%s.%s loaded%zu, [address], %s;", semantics, operation,
             type_of(operation), index, operands);
}

static void write_compute(Writer *writer, const Statement *statement)
{
    const char *operation = statement->operation, *first = text_of(writer, statement->values[0]);
    if (operation)
        LINE("%s%s.%s v%d, %s, %s;", operation, strcmp(operation, "mul") != 0 ? "" : ".lo",
             type_of(operation), statement->result, first, text_of(writer, statement->values[1]));
    else
        LINE("mov.s32 v%d, %s;", statement->result, first);
}

/* A thread that has spun too often falls through its loops, so it still reaches its barriers. */
static void write_branch(Writer *writer, size_t thread, const Statement *statement, size_t index)
{
    if (statement->operation) {
        LINE("setp.%s.s32 p, %s, %s;", statement->operation, text_of(writer, statement->values[0]),
             text_of(writer, statement->values[1]));
        LINE("@!p bra P%zu_%zu;", thread, index);
    }
    if (statement->target < index) {
        LINE("add.u32 spins, spins, 1;");
        LINE("setp.gt.u32 p, spins, %u;", writer->shape->spin_limit);
        LINE("@p bra P%zu_%zu;", thread, index);
        /* The sleep lets lanes that have left the loop go on, and the changing address keeps a
           weak load inside it. */
        LINE("nanosleep.u32 0;");
        LINE("mad.wide.u32 memory, zero, spins, memory;");
    }
    LINE("bra P%zu_%zu;", thread, statement->target);
    LINE("P%zu_%zu:", thread, index);
}

static void write_statement(Writer *writer, size_t thread, size_t index)
{
    const Statement *statement = &writer->test->threads.items[thread].code.items[index];
    const Meeting *meeting = &writer->plan->meetings[thread][index];
    switch (statement->action) {
    case DO_LABEL:
        LINE("P%zu_%zu:", thread, index);
        break;
    case DO_BRANCH:
        write_branch(writer, thread, statement, index);
        break;
    case DO_COMPUTE:
        write_compute(writer, statement);
        break;
    case DO_LOAD:
        write_address(writer, statement);
        LINE("ld.%s.global.s32 loaded%zu, [address];", semantics_of(writer, statement), index);
        break;
    case DO_STORE:
        write_address(writer, statement);
        LINE("st.%s.global.s32 [address], %s;", semantics_of(writer, statement),
             text_of(writer, statement->values[0]));
        break;
    case DO_ATOMIC:
    case DO_REDUCE:
        write_address(writer, statement);
        write_update(writer, statement, index);
        break;
    case DO_FENCE:
        LINE("fence.%s;", semantics_of(writer, statement));
        break;
    case DO_BARRIER:
        if (meeting->threads > 1)
            LINE("barrier.%s %u, %u;", statement->operation, meeting->number,
                 meeting->threads * writer->shape->width);
        break;
    case DO_PROXY: /* the plan skips such a test */
        break;
    }
    if (statement->action == DO_LOAD || statement->action == DO_ATOMIC)
        LINE("mov.b32 v%d, loaded%zu;", statement->result, index);
}

/* Lines the team's warps up, so that they race. It is relaxed and orders nothing. */
static void write_rendezvous(Writer *writer, size_t thread)
{
    LINE("mad.wide.u32 address, team, %zu, results;", sizeof(int32_t));
    LINE("red.relaxed.gpu.global.add.u32 [address+%zu], 1;", row_offset(writer, ROW_ARRIVALS));
    LINE("mov.u32 spins, 0;");
    LINE("P%zu_wait: .pragma \"nounroll\";", thread);
    LINE("ld.relaxed.gpu.global.u32 scratch, [address+%zu];", row_offset(writer, ROW_ARRIVALS));
    LINE("add.u32 spins, spins, 1;");
    LINE("setp.lt.u32 p, scratch, %zu;", writer->test->threads.count * writer->shape->width);
    LINE("setp.lt.and.u32 p, spins, %d, p;", ARRIVAL_POLLS);
    LINE("@p nanosleep.u32 0;");
    LINE("@p bra P%zu_wait;", thread);
}

static void write_thread(Writer *writer, size_t number)
{
    const Test *test = writer->test;
    const Thread *thread = &test->threads.items[number];
    LINE("P%zu:", number);
    write_rendezvous(writer, number);
    /* An odd factor permutes the instances, so that a warp races with several others. */
    LINE("mul.lo.u32 instance, thread, %zu;", 1 + 6 * number);
    LINE("and.b32 instance, instance, %u;", writer->shape->width - 1);
    LINE("mad.lo.u32 instance, team, %u, instance;", writer->shape->width);
    point_at_instance(writer);
    LINE("mov.u32 spins, 0;");
    for (size_t i = 0; i < test->variables.count; i++)
        if (test->variables.items[i].thread == (int)number)
            LINE("mov.s32 v%zu, %d;", i, test->variables.items[i].initial);
    for (size_t i = 0; i < thread->code.count; i++)
        LINE("mov.b32 loaded%zu, 0;", i);

    for (size_t i = 0; i < thread->code.count; i++)
        write_statement(writer, number, i);

    save_shown(writer, (int)number);
    /* Using every loaded value keeps the loads that the condition does not need. */
    LINE("mov.b32 sink, 0;");
    for (size_t i = 0; i < thread->code.count; i++)
        LINE("xor.b32 sink, sink, loaded%zu;", i);
    LINE("st.relaxed.cta.global.s32 [results+%zu], sink;", row_offset(writer, ROW_SINK));
    LINE("setp.gt.u32 p, spins, %u;", writer->shape->spin_limit);
    LINE("@p st.relaxed.cta.global.s32 [results+%zu], 1;", row_offset(writer, ROW_GAVE_UP));
    LINE("exit;");
}

static void write_test(Writer *writer)
{
    const Plan *plan = writer->plan;
    open_kernel(writer, "test", plan->seats * writer->shape->width);
    LINE("ld.param.u32 zero, [zero_];");
    LINE("ld.param.u32 random, [seed_];");
    LINE("shr.u32 scratch, thread, 5;");
    LINE("mad.lo.u32 scratch, block, 32, scratch;");
    LINE("mad.lo.u32 random, scratch, %d, random;", HASH_FACTOR);
    next_random(writer);
    LINE("div.u32 team, block, %u;", plan->blocks);
    LINE("rem.u32 block, block, %u;", plan->blocks);
    LINE("div.u32 seat, thread, %u;", writer->shape->width);
    for (size_t i = 0; i < writer->test->threads.count; i++) {
        LINE("setp.eq.u32 p, block, %u;", plan->block[i]);
        LINE("setp.eq.and.u32 p, seat, %u, p;", plan->seat[i]);
        LINE("@p bra P%zu;", i);
    }
    LINE("exit;");
    for (size_t i = 0; i < writer->test->threads.count; i++)
        write_thread(writer, i);
    LINE("}");
}

Ptx write_kernels(Job *job, const Test *test, const Plan *plan, const Shape *shape)
{
    Writer writer = {ptx_open(job), test, plan, shape};
    write_prepare(&writer);
    write_test(&writer);
    write_collect(&writer);
    return writer.ptx;
}
