#include "cli/api/questions.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OWN_FILES = 2,
    LONGEST_QUESTION = 512,
    PATIENCE_SECONDS = 60 /* with an asker that has stopped reading */
};

Questions questions_open(Job *job, const Folder *folder, int signals)
{
    Questions questions = {folder,
                           folder->path ? folder_listen(folder->path, QUESTION_SOCKET) : -1};
    *VEC_ADD(job, &questions.awaited) = (struct pollfd){signals, POLLIN};
    *VEC_ADD(job, &questions.awaited) = (struct pollfd){questions.listener, POLLIN};
    return questions;
}

void questions_pause(Questions *questions, long nanoseconds)
{
    ppoll(questions->awaited.items, questions->awaited.count, &(struct timespec){0, nanoseconds},
          NULL);
}

static bool parse(const char *line, size_t size, Question *question)
{
    static const char *const topics[] = {"run", "outlook", "report"};
    json_t *asked = json_loadb(line, size, 0, NULL);
    size_t topic = 0;
    while (topic < COUNT(topics) && !field_equals(asked, "topic", topics[topic]))
        topic++;
    question->topic = (Topic)topic;
    question->scope =
        (Scope){(uint32_t)field_count(asked, "writer"), field_is_true(asked, "has_waited"),
                field_is_given(asked, "since"), field_count(asked, "since")};
    json_decref(asked);
    return topic < COUNT(topics);
}

/* A line is short, and so comes in one piece. */
bool questions_next(Job *job, Questions *questions, Question *question)
{
    for (int connection; (connection = folder_accept(questions->folder, questions->listener)) >= 0;)
        *VEC_ADD(job, &questions->awaited) = (struct pollfd){connection, POLLIN};
    for (size_t i = questions->awaited.count; i-- > OWN_FILES;) {
        char line[LONGEST_QUESTION];
        question->connection = questions->awaited.items[i].fd;
        ssize_t size = recv(question->connection, line, sizeof line, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            continue;
        questions->awaited.items[i] = questions->awaited.items[--questions->awaited.count];
        if (size > 0 && parse(line, (size_t)size, question))
            return true;
        close(question->connection);
    }
    return false;
}

static bool send_all(int connection, const char *text, size_t size)
{
    for (ssize_t sent; size; text += sent, size -= (size_t)sent)
        if ((sent = TEMP_FAILURE_RETRY(send(connection, text, size, MSG_NOSIGNAL))) < 0)
            return false;
    return true;
}

void question_answer(const Question *question, json_t *answer)
{
    int connection = question->connection;
    json_t *plain = json_in_utf8(answer);
    char *text = json_dumps(plain, JSON_COMPACT | JSON_ENSURE_ASCII);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){PATIENCE_SECONDS},
               sizeof(struct timeval));
    if (text && send_all(connection, text, strlen(text)))
        send_all(connection, "\n", 1);
    free(text);
    json_decref(plain);
    json_decref(answer);
    close(connection);
}

/* A copy must not keep the other connections open, whose askers would miss their end. */
static void close_sockets(const Questions *questions)
{
    for (size_t i = 1; i < questions->awaited.count; i++)
        if (questions->awaited.items[i].fd >= 0)
            close(questions->awaited.items[i].fd);
}

bool questions_fork(Job *job, Questions *questions, const Question *question)
{
    pid_t copy = fork();
    if (!copy) {
        close_sockets(questions);
        return true;
    }
    if (copy > 0)
        *VEC_ADD(job, &questions->copies) = copy;
    close(question->connection);
    return false;
}

bool questions_have_copies(Questions *questions)
{
    ProcessIds *copies = &questions->copies;
    for (size_t i = copies->count; i--;)
        if (waitpid(copies->items[i], NULL, WNOHANG))
            copies->items[i] = copies->items[--copies->count];
    return copies->count;
}

void questions_close(Questions *questions)
{
    questions_have_copies(questions);
    VEC_EACH (copy, &questions->copies) {
        if (!kill(*copy, SIGKILL))
            waitpid(*copy, NULL, 0);
    }
    close_sockets(questions);
    *questions = (Questions){0};
}
