#include "litmus/plan.h"

enum {
    HARDWARE_BARRIERS = 16
};

/* One thread's barrier statement. */
typedef struct {
    size_t thread, index;
    const Statement *statement;
    int32_t instance, name;
    bool name_varies;
    unsigned round; /* how often the thread has been at this barrier before */
} Visit;

typedef struct {
    const Test *test;
    Plan *plan;
    VEC(Visit) visits; /* of one block, by thread and then in program order */
} Planner;

static const char *missing_feature(const Test *test)
{
    bool has_proxies = test->has_aliases;
    VEC_EACH (thread, &test->threads) {
        if (thread->gpu != test->threads.items[0].gpu)
            return "it needs a second GPU";
        VEC_EACH (statement, &thread->code)
            has_proxies |= statement->action == DO_PROXY;
    }
    return has_proxies ? "it needs aliases or proxies" : NULL;
}

static void seat_threads(const Test *test, Plan *plan)
{
    for (size_t i = 0; i < test->threads.count; i++) {
        plan->block[i] = plan->blocks;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (test->threads.items[earlier].cta == test->threads.items[i].cta) {
                plan->block[i] = plan->block[earlier];
                plan->seat[i]++;
            }
        plan->blocks += !plan->seat[i];
        plan->seats = MAX(plan->seats, plan->seat[i] + 1);
    }
}

/* False for a register that the thread writes. */
static bool constant_of(const Test *test, const Thread *thread, Value value, int32_t *constant)
{
    *constant = value.is_variable ? test->variables.items[value.number].initial : value.number;
    VEC_EACH (statement, &thread->code)
        if (value.is_variable && writes_register(statement) && statement->result == value.number)
            return false;
    return true;
}

static bool is_under_branch(const Thread *thread, size_t index)
{
    for (size_t i = 0; i < thread->code.count; i++) {
        const Statement *branch = &thread->code.items[i];
        if (branch->action == DO_BRANCH && (i < index) != (branch->target < index))
            return true;
    }
    return false;
}

static const char *add_visits(Job *job, Planner *planner, size_t number)
{
    const Thread *thread = &planner->test->threads.items[number];
    VEC_EACH (statement, &thread->code) {
        if (statement->action != DO_BARRIER)
            continue;
        Visit visit = {number, (size_t)(statement - thread->code.items), statement};
        /* A hardware barrier holds whole warps, and a warp's lanes run different instances. */
        if (is_under_branch(thread, visit.index))
            return "a barrier is in a loop or under a branch";
        if (!constant_of(planner->test, thread, statement->values[0], &visit.instance))
            return "a barrier's instance is computed";
        visit.name_varies = !constant_of(planner->test, thread, statement->values[1], &visit.name);
        *VEC_ADD(job, &planner->visits) = visit;
    }
    return NULL;
}

static bool same_barrier(const Visit *a, const Visit *b)
{
    return a->instance == b->instance && a->name == b->name;
}

static bool meet(const Visit *a, const Visit *b)
{
    return same_barrier(a, b) && a->round == b->round;
}

/* Where a barrier's name is known only at run time, all that might meet do meet. More
   synchronisation can hide an allowed outcome, but cannot add a forbidden one. */
static void match_visits(Planner *planner)
{
    VEC_EACH (visit, &planner->visits)
        VEC_EACH (other, &planner->visits)
            if (other->name_varies && other->instance == visit->instance)
                visit->name = 0;
    VEC_EACH (visit, &planner->visits)
        for (const Visit *earlier = planner->visits.items; earlier < visit; earlier++)
            visit->round += earlier->thread == visit->thread && same_barrier(earlier, visit);
}

static Meeting *meeting_of(const Planner *planner, const Visit *visit)
{
    return &planner->plan->meetings[visit->thread][visit->index];
}

static const char *check_quorum(const Planner *planner, const Visit *visit)
{
    int32_t quorum, threads = (int32_t)meeting_of(planner, visit)->threads;
    if (visit->statement->value_count < 3)
        return NULL;
    if (!constant_of(planner->test, &planner->test->threads.items[visit->thread],
                     visit->statement->values[2], &quorum))
        return "a barrier's quorum is computed";
    if (quorum > threads)
        return "it never ends: a barrier's quorum is more than the threads that reach it";
    return quorum < threads ? "a barrier's quorum is only some of the threads that reach it" : NULL;
}

static const char *number_meetings(Planner *planner)
{
    unsigned used = 0;
    VEC_EACH (visit, &planner->visits) {
        Meeting *meeting = meeting_of(planner, visit);
        const Visit *first = visit;
        VEC_EACH (other, &planner->visits)
            if (meet(visit, other) && !meeting->threads++)
                first = other;
        const char *reason = check_quorum(planner, visit);
        if (reason)
            return reason;
        if (meeting->threads > 1)
            meeting->number = first == visit ? used++ : meeting_of(planner, first)->number;
        if (used > HARDWARE_BARRIERS)
            return "a block needs more than the hardware's 16 barriers";
    }
    return NULL;
}

/* Lets every thread go as far as it can. */
static bool deadlocks(Job *job, const Planner *planner)
{
    const Visit *visits = planner->visits.items;
    size_t count = planner->visits.count, passed_count = 0;
    bool *reached = NEW(job, bool, count), *passed = NEW(job, bool, count);
    unsigned arrivals[HARDWARE_BARRIERS] = {0};
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0; i < count; i++) {
            const Meeting *meeting = meeting_of(planner, &visits[i]);
            bool is_shared = meeting->threads > 1;
            if (passed[i] || (i && visits[i - 1].thread == visits[i].thread && !passed[i - 1]))
                continue;
            arrivals[meeting->number] += is_shared && !reached[i];
            passed[i] = !is_shared || !strcmp(visits[i].statement->operation, "arrive") ||
                        arrivals[meeting->number] == meeting->threads;
            moved |= passed[i] || !reached[i];
            reached[i] = true;
            passed_count += passed[i];
        }
    }
    return passed_count < count;
}

static const char *plan_barriers(Job *job, const Test *test, Plan *plan, unsigned block)
{
    Planner planner = {test, plan};
    const char *reason;
    for (size_t i = 0; i < test->threads.count; i++)
        if (plan->block[i] == block && (reason = add_visits(job, &planner, i)))
            return reason;
    match_visits(&planner);
    if ((reason = number_meetings(&planner)))
        return reason;
    return deadlocks(job, &planner) ? "it never ends: threads wait at barriers in opposite orders"
                                    : NULL;
}

const Plan *plan_test(Job *job, const Test *test)
{
    Plan *plan = NEW(job, Plan, 1);
    plan->skipped = missing_feature(test);
    seat_threads(test, plan);
    for (unsigned block = 0; !plan->skipped && block < plan->blocks; block++)
        plan->skipped = plan_barriers(job, test, plan, block);
    return plan;
}
