/*
 * The times that the model goes by; rules/thresholds.h has those of the rules. Each has a test in
 * tests/cli/diagnose-thresholds.bats.
 */
#ifndef ANALYSIS_MODEL_THRESHOLDS_H
#define ANALYSIS_MODEL_THRESHOLDS_H

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define HOUR_MS (3600 * SECOND_MS)
#define DAY_MS (24 * HOUR_MS)

/* A process that still makes calls this long after a complaint has got over it. */
#define RECOVERY_MS (120 * SECOND_MS)

/* Hosts this close are taken to keep the same time, since their starts differ by as much. */
#define SAME_CLOCK_MS 250
/* Lines and exits are dated when they are noticed, so closer events have no sure order. */
#define SAME_HOST_MARGIN_MS 250
#define OTHER_HOST_MARGIN_MS SECOND_MS

/* No program gives up on a call sooner, so a task that fails sooner was not waiting. */
#define SHORTEST_TIMEOUT_MS (3 * SECOND_MS)
/* A job that lives this long after a fault has outlasted any usual watchdog. */
#define LONGEST_WATCHDOG_MS (40 * 60 * SECOND_MS)
/* A stopped rank that Slurm wakes to cancel it lives no longer than this. */
#define WAKING_MS SECOND_MS
/* A rank that wakes this shortly before the first death may have been told to end. */
#define DYING_MS (5 * SECOND_MS)
/* A longer pause is more than the usual gap between two calls, in a step that was cancelled. */
#define STALL_BEFORE_END_MS (10 * SECOND_MS)
/* The same for a step that still runs, and may be writing a checkpoint. */
#define STALL_WHILE_RUNNING_MS (60 * SECOND_MS)

/* A program that prints more ordinary lines than this after an error has handled it. */
#define LINES_AFTER_LAST_WORDS 30
/* After a line that tells of a death, a script may still print a date and a word of farewell. */
#define LINES_AFTER_DEATH 5
/* If an exit follows, there may be more: each process then flushes its stdout. */
#define LINES_BEFORE_EXIT 300
/* The kernel may report a fault this long before a step's first line, or after its last. */
#define DATE_DOUBT_MS (300 * SECOND_MS)
/* A step that ended longer than this before the job did was not ended with it. */
#define JOB_END_MS (300 * SECOND_MS)

#endif
