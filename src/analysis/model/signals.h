/* The signals that end processes, by Linux's numbers, names and descriptions. */
#ifndef ANALYSIS_MODEL_SIGNALS_H
#define ANALYSIS_MODEL_SIGNALS_H

#include "nccld/span.h"

/* A signal did it, but the line does not say which. */
#define UNKNOWN_SIGNAL 255

/* A shell's exit code for a child that a signal ended is this plus the signal. */
#define SHELL_SIGNAL_BASE 128

/* "SIGKILL", or NULL. */
const char *signal_name(int64_t signal);
/* `text` is a name, or begins with what strsignal says, such as "Killed". Else UNKNOWN_SIGNAL. */
int64_t signal_by_words(struct span text);
/* Slurm and launchers end a process with it, and ask first. */
bool is_polite_signal(int64_t signal);

#endif
