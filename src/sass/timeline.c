#include "sass/timeline.h"

enum {
    LONG_AGO = 64
};

void timeline_start(Timeline *timeline, const Program *program)
{
    *timeline = (Timeline){.program = program, .now = LONG_AGO};
}

static int latency(const Latencies *latencies, unsigned id, Pipe writer, Pipe reader)
{
    if (id < FIRST_PRED)
        return latencies->reg[writer][reader];
    return id < FIRST_UPRED ? latencies->pred[writer][reader] : latencies->uniform[writer];
}

static Pipe slowest_writer(const Timeline *timeline, unsigned id)
{
    return id < FIRST_PRED    ? timeline->program->slowest_pipe
           : id < FIRST_UPRED ? PIPE_DOUBLE
                              : PIPE_CROSS;
}

void timeline_enter(Timeline *timeline)
{
    const Latencies *latencies = timeline->program->arch->latencies;
    const unsigned files[] = {0, FIRST_PRED, FIRST_UREG};
    timeline->entered = timeline->now;
    for (size_t i = 0; i < COUNT(files); i++) {
        int cycles = latency(latencies, files[i], slowest_writer(timeline, files[i]), PIPE_QUEUED);
        timeline->all_done = MAX(timeline->all_done, timeline->now - 1 + cycles);
    }
    for (unsigned s = 0; s < SCOREBOARDS; s++)
        timeline->scoreboard_ready[s] = timeline->now - 1 + latencies->scoreboard;
}

/* When the last write of `id` is visible to `reader`; 0 if that is the compiler's business. */
static int32_t ready_at(const Timeline *timeline, unsigned id, Pipe reader, bool inserted)
{
    const Latencies *latencies = timeline->program->arch->latencies;
    const RegisterTime *time = &timeline->registers[id];
    if (!inserted && !time->inserted_writer)
        return 0;
    if (inserted && time->written < timeline->entered)
        return timeline->entered - 1 + latency(latencies, id, slowest_writer(timeline, id), reader);
    return time->written + latency(latencies, id, time->writer, reader);
}

static int32_t writable_at(const Timeline *timeline, unsigned id, Pipe writer, bool inserted)
{
    const RegisterTime *time = &timeline->registers[id];
    int32_t ready = ready_at(timeline, id, writer, inserted);
    /* Only an inserted writer can be too early for a matrix instruction, which reads late. */
    if (inserted && time->reader == PIPE_MATRIX)
        return MAX(ready, time->read + timeline->program->arch->latencies->matrix_read);
    bool writes_early = writer >= PIPE_MATRIX && (inserted || time->reader != PIPE_COUNT);
    return MAX(ready, writes_early ? time->read + 2 : 0);
}

unsigned timeline_delay(const Timeline *timeline, const Insn *insn, bool inserted)
{
    int32_t earliest = timeline->now;
    if (!inserted && timeline->inserted_done <= earliest)
        return 0;
    unsigned guard =
        (insn->guard.kind == OPERAND_PRED ? FIRST_PRED : FIRST_UPRED) + insn->guard.reg;
    REGSET_EACH (id, &insn->uses)
        earliest =
            MAX(earliest, ready_at(timeline, id, id == guard ? PIPE_BRANCH : insn->pipe, inserted));
    REGSET_EACH (id, &insn->defs)
        earliest = MAX(earliest, writable_at(timeline, id, insn->pipe, inserted));
    unsigned waits = insn->control.wait & (inserted ? ~0U : timeline->inserted_scoreboards);
    for (unsigned s = 0; s < SCOREBOARDS; s++)
        if (waits >> s & 1)
            earliest = MAX(earliest, timeline->scoreboard_ready[s]);
    return (unsigned)(earliest - timeline->now);
}

void timeline_issue(Timeline *timeline, const Insn *insn, bool inserted)
{
    const Latencies *latencies = timeline->program->arch->latencies;
    int32_t now = timeline->now, done = now;
    REGSET_EACH (id, &insn->uses) {
        RegisterTime *time = &timeline->registers[id];
        if (time->reader == PIPE_MATRIX && insn->pipe != PIPE_MATRIX &&
            now < time->read + latencies->matrix_read)
            continue;
        time->read = now;
        /* PIPE_COUNT stands for any other reader among the program's own. */
        time->reader = inserted || insn->pipe == PIPE_MATRIX ? insn->pipe : PIPE_COUNT;
        done = now + 2;
    }
    REGSET_EACH (id, &insn->defs) {
        RegisterTime *time = &timeline->registers[id];
        time->written = now;
        time->writer = insn->pipe;
        time->inserted_writer = inserted;
        done = MAX(done, now + latency(latencies, id, insn->pipe, PIPE_QUEUED));
    }
    const uint8_t set[] = {insn->control.write_scoreboard, insn->control.read_scoreboard};
    for (size_t i = 0; i < COUNT(set); i++) {
        if (set[i] >= SCOREBOARDS)
            continue;
        timeline->scoreboard_ready[set[i]] = now + latencies->scoreboard;
        timeline->inserted_scoreboards |= (uint8_t)(inserted << set[i]);
        done = MAX(done, now + latencies->scoreboard);
    }
    timeline->all_done = MAX(timeline->all_done, done);
    if (inserted)
        timeline->inserted_done = MAX(timeline->inserted_done, done);
    timeline->now += MAX(insn->control.stall, 1);
}

unsigned timeline_pending(const Timeline *timeline, bool only_inserted)
{
    int32_t done = only_inserted ? timeline->inserted_done : timeline->all_done;
    return (unsigned)MAX(done - timeline->now, 0);
}
