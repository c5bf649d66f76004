/* From a command's arguments to its log files, with the messages that all commands share. */
#ifndef CLI_LOGS_H
#define CLI_LOGS_H

#include "analysis/analysis.h"
#include "command.h"
#include "nccld/arena.h"
#include "nccld/target.h"

/* For the description of each command that takes a TARGET. */
#define TARGET_HELP                                                                 \
    "TARGET is JOB, JOB.STEP, JOB_TASK or JOB+N, or files, a directory, or - for\n" \
    "standard input. Jobs are looked up in --dir, else $SNCCLD_OUT_DIR, else the\n" \
    "out-dir of plugstack.conf.\n"

/* `option` if it is given, else SNCCLD_OUT_DIR, else the site's out-dir, else the default. */
const char *logs_dir(const char *option);
/* The same, where one of the operands is a job. Else any folder will do. */
const char *logs_dir_for(struct operands operands, const char *option);
/* logs_dir, with a relative one taken from here, as a job started here would take it. */
const char *logs_absolute_dir(struct arena *arena, const char *option);

/* The operands; with none, a piped standard input. */
struct operands logs_operands(const struct command *command, struct operands operands);
/*
 * Warns of jobs that we may not read, and if one job's files have several owners. Exits if an
 * operand names nothing. With an `analysis`, a job with no logs is no error if Slurm knows it.
 */
void logs_find(struct operands operands, const char *dir_option, struct target *target,
               struct analysis *analysis);
/* Our logs in `dir` that were written since then, with the same warnings. */
void logs_list(const char *dir, int64_t since_ms, struct target *target);

/* For a `dir` with no logs: if folders below it have some, says which --dir reaches them. */
void logs_point_below(const char *dir);
/* Says that the target holds no NCCL line, and how to get some. */
void logs_complain_empty(const struct target *target);

#endif
