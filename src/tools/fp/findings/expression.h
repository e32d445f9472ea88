/* An event's numbers and operation, as a user would write them. */
#pragma once

#include "tools/fp/findings/paths.h"

/* Gives how many there are. */
size_t expression_operands(Job *job, const Event *event, FpTag tag, const char *texts[3]);

/* The result, or at a boundary the value itself. Null if there is none. */
const char *expression_result(Job *job, const Event *event, FpTag tag);

const char *expression_text(Job *job, const Code *code, const Event *event);

/* The name of a hardware function. */
const char *expression_function(const Insn *insn);

/* What a site does to a value that it stops, as a fate's `by`. */
const char *expression_killer(const Code *code, uint32_t site);

/* Whether the site is a test that gives the same for an Inf as for a finite number. */
bool expression_asks_for_nan(const Code *code, uint32_t site);

/* Whether the event is of x + x or 2 * x. */
bool expression_doubles(const Event *event, FpTag tag);

/* Whether an operand, or FP_RESULT, is -Inf. */
bool event_is_negative(const Event *event, FpTag tag, unsigned operand);

/* The address that a boundary site's event gives, or 0. */
uint64_t event_address(const Event *event);

/* The same for the very number, where a word holds several. */
uint64_t expression_address(const Event *event, FpTag tag);

/* The operation of a loss's site, with what it gave. */
const char *expression_loss(Job *job, const Event *event, FpTag tag);
