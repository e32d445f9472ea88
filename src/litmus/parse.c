#include "litmus/parse.h"

#include "litmus/lexer.h"

#include <stdlib.h>

#define ARITHMETIC "add sub and or xor min max"

typedef struct {
    Lexer lexer;
    Test test;
    unsigned condition_nodes;
    int highest_thread; /* that the initial state names */
    Position highest_thread_position;
} Parser;

/* Whether `word` is the letter followed by digits. */
static bool is_numbered(const char *word, char letter)
{
    return word[0] == letter && word[1] && !word[1 + strspn(word + 1, "0123456789")];
}

static bool sees_register(const Parser *parser)
{
    return is_numbered(parser->lexer.token.text, 'r');
}

static int32_t find_variable(const Test *test, int thread, const char *name)
{
    VEC_EACH (variable, &test->variables)
        if (variable->thread == thread && !strcmp(variable->name, name))
            return (int32_t)(variable - test->variables.items);
    return -1;
}

static Token take_name(Parser *parser, int thread)
{
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TOKEN_WORD || sees_register(parser) != (thread != IN_MEMORY))
        lexer_unexpected(lexer, thread == IN_MEMORY ? "a location" : "a register such as r0");
    return lexer_take(lexer);
}

/* A variable starts at zero unless the initial state says otherwise. */
static int32_t take_variable(Parser *parser, int thread)
{
    Test *test = &parser->test;
    Token name = take_name(parser, thread);
    int32_t known = find_variable(test, thread, name.text);
    if (known >= 0)
        return known;
    if (test->variables.count == MAX_VARIABLES)
        MALFORMED(&parser->lexer, name.position, "a test has at most %d locations and registers",
                  MAX_VARIABLES);
    *VEC_ADD(parser->lexer.job, &test->variables) = (Variable){name.text, thread};
    return (int32_t)test->variables.count - 1;
}

static bool sees_thread(const Parser *parser)
{
    return parser->lexer.token.kind == TOKEN_NUMBER || is_numbered(parser->lexer.token.text, 'P');
}

/* Of "P1" or "1". */
static int thread_number(const Parser *parser, Token token)
{
    long number = token.kind == TOKEN_NUMBER ? token.number : strtol(token.text + 1, NULL, 10);
    if (number < 0 || number >= MAX_THREADS)
        MALFORMED(&parser->lexer, token.position, "a test has at most %d threads, P0 to P%d",
                  MAX_THREADS, MAX_THREADS - 1);
    return (int)number;
}

/* The initial state */

static void parse_initial_value(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Position position = lexer->token.position;
    int thread = IN_MEMORY;
    if (sees_thread(parser)) {
        thread = thread_number(parser, lexer_take(lexer));
        lexer_expect(lexer, ":");
    }
    if (thread > parser->highest_thread) {
        parser->highest_thread = thread;
        parser->highest_thread_position = position;
    }
    size_t known = parser->test.variables.count, index = (size_t)take_variable(parser, thread);
    if (thread == IN_MEMORY && lexer_accept(lexer, "@")) {
        take_name(parser, IN_MEMORY); /* the proxy */
        lexer_expect(lexer, "aliases");
        take_variable(parser, IN_MEMORY);
        parser->test.has_aliases = true;
        return;
    }
    lexer_expect(lexer, "=");
    Variable *variable = &parser->test.variables.items[index];
    int32_t initial = lexer_number(lexer);
    if (index < known && variable->initial != initial)
        MALFORMED(lexer, position, "%s already starts at %d", variable->name, variable->initial);
    variable->initial = initial;
}

static void parse_initial_state(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, "{");
    while (!lexer_accept(lexer, "}")) {
        parse_initial_value(parser);
        if (!lexer_sees(lexer, "}"))
            lexer_expect(lexer, ";");
    }
}

/* Instructions */

/* What remains of a dotted mnemonic. */
typedef struct {
    Parser *parser;
    Token token;
    char *rest;
} Mnemonic;

/* Takes the next part if it is among the `choices`, which spaces separate. */
static const char *accept_part(Mnemonic *mnemonic, const char *choices)
{
    Job *job = mnemonic->parser->lexer.job;
    const char *rest = mnemonic->rest;
    if (!rest || !strstr(job_format(job, " %s ", choices),
                         job_format(job, " %.*s ", (int)strcspn(rest, "."), rest)))
        return NULL;
    return strsep(&mnemonic->rest, ".");
}

static const char *expect_part(Mnemonic *mnemonic, const char *choices)
{
    const char *part = accept_part(mnemonic, choices);
    if (!part)
        MALFORMED(&mnemonic->parser->lexer, mnemonic->token.position, "%s needs one of: %s",
                  mnemonic->token.text, choices);
    return part;
}

static void parse_order(Mnemonic *mnemonic, Statement *statement, const char *orders)
{
    statement->order = expect_part(mnemonic, orders);
    if (strcmp(statement->order, "weak") != 0)
        statement->scope = expect_part(mnemonic, "cta gpu sys");
}

/* Fills in what the mnemonic says, and gives the operands that must follow: a letter each for
   result, location, value and label (target). */
static const char *parse_mnemonic(Mnemonic *mnemonic, Statement *statement)
{
    static const char *const comparisons = "beq bne blt ble bgt bge";
    static const char *const atomic_orders = "relaxed acquire release acq_rel";
    const char *part;
    if (accept_part(mnemonic, "ld")) {
        statement->action = mnemonic->rest ? DO_LOAD : DO_COMPUTE;
        if (statement->action == DO_COMPUTE)
            return "rv";
        parse_order(mnemonic, statement, "weak relaxed acquire");
        return "rl";
    }
    if (accept_part(mnemonic, "st")) {
        statement->action = DO_STORE;
        parse_order(mnemonic, statement, "weak relaxed release");
        return "lv";
    }
    if (accept_part(mnemonic, "atom")) {
        statement->action = DO_ATOMIC;
        parse_order(mnemonic, statement, atomic_orders);
        statement->operation = expect_part(mnemonic, ARITHMETIC " exch cas");
        return strcmp(statement->operation, "cas") != 0 ? "rlv" : "rlvv";
    }
    if (accept_part(mnemonic, "red")) {
        statement->action = DO_REDUCE;
        parse_order(mnemonic, statement, atomic_orders);
        statement->operation = expect_part(mnemonic, ARITHMETIC);
        return "lv";
    }
    if (accept_part(mnemonic, "fence")) { /* not the tool */
        statement->action = accept_part(mnemonic, "proxy") ? DO_PROXY : DO_FENCE;
        if (statement->action == DO_PROXY)
            expect_part(mnemonic, "alias constant surface texture");
        else
            parse_order(mnemonic, statement, "sc acq_rel");
        return "";
    }
    if ((part = accept_part(mnemonic, "sust suld tld cold"))) {
        statement->action = DO_PROXY;
        parse_order(mnemonic, statement, "weak relaxed acquire release");
        return strcmp(part, "sust") != 0 ? "rl" : "lv";
    }
    if (accept_part(mnemonic, "bar")) {
        statement->action = DO_BARRIER;
        expect_part(mnemonic, "cta");
        statement->operation = expect_part(mnemonic, "sync arrive");
        return "v";
    }
    if ((part = accept_part(mnemonic, comparisons)) || accept_part(mnemonic, "goto")) {
        statement->action = DO_BRANCH;
        statement->operation = part ? part + strlen("b") : NULL;
        return part ? "vvt" : "t";
    }
    statement->action = DO_COMPUTE;
    statement->operation = accept_part(mnemonic, ARITHMETIC " mul");
    return "rvv";
}

static void parse_operand(Parser *parser, int thread, Statement *statement, char kind)
{
    Lexer *lexer = &parser->lexer;
    if (kind == 'r')
        statement->result = take_variable(parser, thread);
    else if (kind == 'l')
        statement->location = take_variable(parser, IN_MEMORY);
    else if (kind == 't' && lexer->token.kind == TOKEN_WORD)
        statement->label = lexer_take(lexer).text;
    else if (kind == 'v' && sees_register(parser))
        statement->values[statement->value_count++] = (Value){true, take_variable(parser, thread)};
    else if (kind == 'v' && lexer->token.kind == TOKEN_NUMBER)
        statement->values[statement->value_count++] = (Value){false, lexer_number(lexer)};
    else
        lexer_unexpected(lexer, kind == 't' ? "a label" : "a register or a number");
}

static Statement parse_statement(Parser *parser, int thread)
{
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TOKEN_WORD)
        lexer_unexpected(lexer, "an instruction");
    Token word = lexer_take(lexer);
    Statement statement = {DO_LABEL, word.position};
    if (lexer_accept(lexer, ":")) {
        statement.label = word.text;
        return statement;
    }
    Mnemonic mnemonic = {parser, word, job_format(lexer->job, "%s", word.text)};
    const char *operands = parse_mnemonic(&mnemonic, &statement);
    if (mnemonic.rest)
        MALFORMED(lexer, word.position, "there is no instruction %s", word.text);
    for (const char *kind = operands; *kind; kind++) {
        if (kind != operands)
            lexer_expect(lexer, ",");
        parse_operand(parser, thread, &statement, *kind);
    }
    while (statement.action == DO_BARRIER && statement.value_count < COUNT(statement.values) &&
           lexer_accept(lexer, ","))
        parse_operand(parser, thread, &statement, 'v');
    return statement;
}

/* The table of threads */

static void parse_heading(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    do {
        const char *name = job_format(lexer->job, "P%zu", parser->test.threads.count);
        Token token = lexer->token;
        lexer_expect(lexer, name);
        thread_number(parser, token);
        Thread *thread = VEC_ADD(lexer->job, &parser->test.threads);
        lexer_expect(lexer, "@");
        lexer_expect(lexer, "cta");
        thread->cta = lexer_number(lexer);
        lexer_expect(lexer, ",");
        lexer_expect(lexer, "gpu");
        thread->gpu = lexer_number(lexer);
    } while (lexer_accept(lexer, "|"));
    lexer_expect(lexer, ";");
    if (parser->highest_thread >= (int)parser->test.threads.count)
        MALFORMED(lexer, parser->highest_thread_position, "there is no thread P%d",
                  parser->highest_thread);
}

static void parse_row(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    size_t count = parser->test.threads.count;
    for (size_t i = 0; i < count; i++) {
        if (!lexer_sees(lexer, "|") && !lexer_sees(lexer, ";")) {
            Statement statement = parse_statement(parser, (int)i);
            *VEC_ADD(lexer->job, &parser->test.threads.items[i].code) = statement;
        }
        lexer_expect(lexer, i + 1 < count ? "|" : ";");
    }
}

static void resolve_labels(const Lexer *lexer, Thread *thread)
{
    VEC_EACH (statement, &thread->code) {
        if (!statement->label)
            continue;
        const Statement *label = thread->code.items, *end = label + thread->code.count;
        while (label < end && (label->action != DO_LABEL || !label->label ||
                               strcmp(label->label, statement->label) != 0))
            label++;
        if (label == end)
            MALFORMED(lexer, statement->position, "this thread has no label %s", statement->label);
        if (statement->action == DO_LABEL && label != statement)
            MALFORMED(lexer, statement->position, "this thread already has a label %s",
                      statement->label);
        statement->target = (size_t)(label - thread->code.items);
    }
}

static void parse_threads(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    parse_heading(parser);
    for (unsigned rows = 0;
         !lexer_sees(lexer, "exists") && !lexer_sees(lexer, "~") && !lexer_sees(lexer, "forall");
         rows++) {
        if (lexer->token.kind == TOKEN_END)
            lexer_unexpected(lexer, "exists, ~exists or forall");
        if (rows == MAX_ROWS)
            MALFORMED(lexer, lexer->token.position, "a test has at most %d rows", MAX_ROWS);
        parse_row(parser);
    }
    VEC_EACH (thread, &parser->test.threads)
        resolve_labels(lexer, thread);
}

/* The condition */

static Value parse_term(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Test *test = &parser->test;
    Token first = lexer->token;
    int thread = IN_MEMORY;
    if (sees_thread(parser)) {
        lexer_take(lexer);
        if (first.kind == TOKEN_NUMBER && !lexer_sees(lexer, ":"))
            return (Value){false, first.number};
        lexer_expect(lexer, ":");
        thread = thread_number(parser, first);
    }
    Token name = take_name(parser, thread);
    int32_t index = find_variable(test, thread, name.text);
    if (index < 0 && thread == IN_MEMORY)
        MALFORMED(lexer, first.position, "the test has no location %s", name.text);
    if (index < 0)
        MALFORMED(lexer, first.position, "the test has no register P%d:%s", thread, name.text);
    VEC_EACH (shown, &test->shown)
        if (*shown == (uint32_t)index)
            return (Value){true, index};
    *VEC_ADD(lexer->job, &test->shown) = (uint32_t)index;
    return (Value){true, index};
}

static const Condition *keep(Parser *parser, Condition condition)
{
    return job_copy(parser->lexer.job, &condition, sizeof condition);
}

static const Condition *parse_either(Parser *parser);

static const Condition *parse_simple(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (++parser->condition_nodes > MAX_CONDITION_NODES)
        MALFORMED(lexer, lexer->token.position,
                  "a condition has at most %d comparisons, negations and brackets",
                  MAX_CONDITION_NODES);
    if (lexer_accept(lexer, "~"))
        return keep(parser, (Condition){IF_NOT, .parts = {parse_simple(parser)}});
    if (lexer_accept(lexer, "(")) {
        const Condition *inner = parse_either(parser);
        lexer_expect(lexer, ")");
        return inner;
    }
    Value left = parse_term(parser);
    bool differs = lexer_accept(lexer, "!=");
    if (!differs && !lexer_accept(lexer, "==") && !lexer_accept(lexer, "="))
        lexer_unexpected(lexer, "'==' or '!='");
    const Condition *equal = keep(parser, (Condition){IF_EQUAL, {left, parse_term(parser)}});
    return differs ? keep(parser, (Condition){IF_NOT, .parts = {equal}}) : equal;
}

static const Condition *parse_both(Parser *parser)
{
    const Condition *left = parse_simple(parser);
    while (lexer_accept(&parser->lexer, "/\\"))
        left = keep(parser, (Condition){IF_BOTH, .parts = {left, parse_simple(parser)}});
    return left;
}

static const Condition *parse_either(Parser *parser)
{
    const Condition *left = parse_both(parser);
    while (lexer_accept(&parser->lexer, "\\/"))
        left = keep(parser, (Condition){IF_EITHER, .parts = {left, parse_both(parser)}});
    return left;
}

static void parse_final_clause(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, "forall")) {
        parser->test.quantifier = FOR_ALL;
    } else {
        parser->test.quantifier = lexer_accept(lexer, "~") ? NOT_EXISTS : EXISTS;
        lexer_expect(lexer, "exists");
    }
    parser->test.condition = parse_either(parser);
    if (lexer->token.kind != TOKEN_END)
        lexer_unexpected(lexer, "the end of the file");
}

Test parse_test(Job *job, Bytes text)
{
    Parser parser = {lexer_open(job, text), .highest_thread = IN_MEMORY};
    if (!lexer_sees(&parser.lexer, "PTX"))
        lexer_unexpected(&parser.lexer, "'PTX' and the test's name");
    parser.test.name = lexer_take_line(&parser.lexer);
    parse_initial_state(&parser);
    parse_threads(&parser);
    parse_final_clause(&parser);
    return parser.test;
}
