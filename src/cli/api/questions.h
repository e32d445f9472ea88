/* What the program asks the launcher through the Python package. Each question is a connection to a
   socket in the run's folder, with one line of JSON in each direction. answers.h has the answers.
 */
#pragma once

#include "cli/run/folder.h"
#include "cli/run/processes.h"
#include "report/collect/collect.h"

#include <poll.h>

typedef enum {
    ASK_RUN,
    ASK_OUTLOOK,
    ASK_REPORT
} Topic;

typedef struct {
    int connection;
    Topic topic;
    Scope scope;
} Question;

typedef struct {
    const Folder *folder;
    int listener;
    VEC(struct pollfd) awaited; /* two of the launcher's own, and then connections without a line */
    ProcessIds copies;          /* of the launcher, which are answering */
} Questions;

/* Nobody can ask in a run without a folder. `signals` is a descriptor that ends a pause too. */
Questions questions_open(Job *job, const Folder *folder, int signals);

/* Returns early when a question or a signal comes. */
void questions_pause(Questions *questions, long nanoseconds);

/* False if there is none for now. */
bool questions_next(Job *job, Questions *questions, Question *question);

/* Takes over `answer`, and ends the connection. */
void question_answer(const Question *question, json_t *answer);

/* Leaves the question to a forked copy of the launcher. True in that, which must end with _exit().
 */
bool questions_fork(Job *job, Questions *questions, const Question *question);

bool questions_have_copies(Questions *questions);

void questions_close(Questions *questions);
