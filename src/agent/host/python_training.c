#include "agent/host/python_training.h"

#include "agent/host/place_table.h"
#include "agent/session.h"

enum {
    FORWARD_SLOTS = 1 << 18,
    CALLER_SLOTS = 64
};

/* The start of torch::autograd::Node. */
typedef struct {
    const void *methods, *weak_self[2];
    uint64_t sequence, topological_number;
    bool has_parent;
    uint64_t thread;
} Node;

/* A std::shared_ptr<Node> of libstdc++. */
typedef struct {
    const Node *node;
    struct {
        const void *methods;
        _Atomic int owners;
    } * shared;
} SharedNode;

/* libtorch's functions, which read thread-local state only. */
typedef struct {
    uint64_t (*next_sequence)(void), (*thread)(void);
    int (*graph_task)(void);
    void (*current_node)(SharedNode *result); /* null if Node is laid out otherwise */
} Autograd;

typedef enum {
    BEFORE_BACKWARD,
    AFTER_BACKWARD,
    AFTER_OPTIMIZER
} Progress;

static Autograd autograd;
static _Atomic uint64_t step; /* 0 until `autograd` is filled */
static atomic_bool has_optimizer;

/* A node's key above the stack that made it. Nodes are numbered in order, so the oldest go. */
static _Atomic uint64_t forwards[FORWARD_SLOTS];

/* The frames that wait for a backward pass, by their thread, and those of the latest to begin. */
static _Atomic EntryId callers[CALLER_SLOTS], latest_caller;

/* A thread ends its own steps, so that a loader's copies cannot cut one short. */
static _Thread_local struct {
    Progress progress;
    uint64_t sequence_at_backward, kept_sequence;
    bool awaits_backward;
} mine;

static uint64_t node_key(uint64_t thread, uint64_t sequence)
{
    return hash_add(hash_add(KEY_AUTOGRAD_NODE, thread), sequence) >> 32;
}

static _Atomic uint64_t *forward_slot(uint64_t thread, uint64_t sequence)
{
    return &forwards[(hash_add(KEY_AUTOGRAD_NODE, thread) + sequence) % FORWARD_SLOTS];
}

/* A node takes its number just before its operation launches. */
void training_keep_forward(EntryId stack)
{
    uint64_t next = step ? autograd.next_sequence() : 0;
    if (next == mine.kept_sequence)
        return;
    mine.kept_sequence = next;
    uint64_t thread = autograd.thread();
    *forward_slot(thread, next - 1) = node_key(thread, next - 1) << 32 | stack;
}

static void trace_backward(Training *training)
{
    SharedNode current = {0};
    if (autograd.current_node)
        autograd.current_node(&current);
    if (current.node) {
        uint64_t thread = current.node->thread, sequence = current.node->sequence;
        uint64_t kept = *forward_slot(thread, sequence);
        if (kept >> 32 == node_key(thread, sequence))
            training->forward = (EntryId)kept;
        training->backward_call = callers[thread % CALLER_SLOTS];
        current.shared->owners--; /* never the last: the engine holds the node too */
    }
    if (mine.awaits_backward)
        training->backward_call = 0;
    else if (!training->backward_call)
        training->backward_call = latest_caller;
}

static void begin_step(void)
{
    mine.progress = BEFORE_BACKWARD;
    step++;
}

/* A step lasts until the first launch of the next, so several optimizers and a scaler's update
   share one. */
static void advance(unsigned roles)
{
    if (roles & IN_OPTIMIZER || (roles & IN_SCALER_STEP && mine.progress == AFTER_BACKWARD)) {
        mine.progress = AFTER_OPTIMIZER;
        return;
    }
    bool goes_forward_again =
        mine.progress == AFTER_BACKWARD && !has_optimizer &&
        (roles & IN_MODULE || autograd.next_sequence() != mine.sequence_at_backward);
    if (goes_forward_again || (mine.progress == AFTER_OPTIMIZER && !(roles & IN_SCALER)))
        begin_step();
}

Training training_observe(unsigned roles)
{
    Training training = {roles & IN_BACKWARD    ? PHASE_BACKWARD
                         : roles & IN_MODULE    ? PHASE_FORWARD
                         : roles & IN_OPTIMIZER ? PHASE_OPTIMIZER
                                                : PHASE_UNKNOWN};
    if (!step)
        return training;
    if (autograd.graph_task() >= 0) {
        training.phase = PHASE_BACKWARD;
        trace_backward(&training);
        if (roles & IN_OPTIMIZER) /* it runs in a hook, and so marks no step's end */
            has_optimizer = false;
    } else {
        advance(roles);
    }
    training.step = step;
    return training;
}

uint64_t training_step(void)
{
    return step;
}

static void end_backward(void)
{
    mine.progress = AFTER_BACKWARD;
    mine.sequence_at_backward = autograd.next_sequence();
}

void training_replay(Phase phase)
{
    if (step && phase == PHASE_BACKWARD)
        end_backward();
    else if (step && phase == PHASE_OPTIMIZER)
        mine.progress = AFTER_OPTIMIZER;
}

/* Being native, this adds no frame to a traceback and nothing for torch.compile to trace. */
static PyObject *run_backward(PyObject *original, PyObject *arguments, PyObject *keywords)
{
    if (autograd.graph_task() >= 0 || !session_has_begun())
        return PyObject_Call(original, arguments, keywords);
    PythonStack stack;
    python_stack(&stack);
    advance(stack.roles);
    _Atomic EntryId *caller = &callers[autograd.thread() % CALLER_SLOTS];
    *caller = latest_caller = stack.frames;
    mine.awaits_backward = true;
    PyObject *result = PyObject_Call(original, arguments, keywords);
    mine.awaits_backward = false;
    *caller = 0;
    end_backward();
    return result;
}

/* Gives what must be called in place of `original`, which runs autograd's engine. */
FOR_PYTHON PyObject *cuWarpsanWatchAutograd(const Autograd *functions, PyObject *original)
{
    static PyMethodDef method = {"_engine_run_backward", run_backward,
                                 METH_VARARGS | METH_KEYWORDS};
    autograd = *functions;
    step = 1;
    return PyCFunction_NewEx(&method, original, NULL);
}

/* A step may launch nothing. */
FOR_PYTHON void cuWarpsanEndOptimizerStep(void)
{
    if (step && autograd.graph_task() < 0)
        mine.progress = AFTER_OPTIMIZER;
}

FOR_PYTHON void cuWarpsanExpectOptimizer(void)
{
    has_optimizer = true;
}
