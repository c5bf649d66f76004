/* The pieces from which findings' sentences are made. They last as long as the step. */
#ifndef ANALYSIS_RULES_PHRASES_H
#define ANALYSIS_RULES_PHRASES_H

#include "analysis/model/event.h"
#include "candidate.h"

#define SAY(step, ...) arena_printf((step)->arena, __VA_ARGS__)

/* "gpu-[1-3]", or "200 hosts" if that list would be too long to read. */
const char *say_hosts(const struct step *step, const struct list *hosts);
/* " on gpu-[1-3]", " on all 4 hosts", or nothing if they have no name. */
const char *say_where(const struct step *step, const struct list *hosts);
/* "task 3", "tasks 8-15", "tasks 1,5", "40 tasks", or nothing. */
const char *say_numbers(const struct step *step, const char *noun, const struct list *numbers);
/* "rank 19 on gpu-3", or as much of that as is known. */
const char *say_suspects(const struct step *step, const struct candidate *candidate);
/* " at 03:12:07.412", or nothing. */
const char *say_when(const struct step *step, struct moment moment);
/* "40 ms", "90 s", "5 min", "3 h" */
const char *say_duration(const struct step *step, int64_t ms);
/* "1 process", "2 processes" */
const char *say_count(const struct step *step, uint64_t count, const char *noun);
/* "died of signal 9 (SIGKILL)", "exited with code 1" */
const char *say_ending(const struct step *step, const struct ending *ending);
/* "2.27.3" */
const char *say_release(const struct step *step, int64_t release);
/* The advice where only the victims of a failure are in sight. */
const char *say_where_to_look(const struct step *step);
/* As much of a program's line as suits a sentence. */
const char *say_quote(const struct step *step, struct span text);
/* The event's line, from its exception's type on if it has one. */
const char *say_line(const struct step *step, const struct event *event);
/* Its signature's meaning, with the adapter that it names. */
const char *say_meaning(const struct step *step, const struct complaint *complaint);

/* "2 processes on gpu-1 timed out against gpu-2", of complaints about peers. */
const char *say_peer_complaints(const struct step *step, const struct list *complaints,
                                bool names_peers);

#endif
