/* One table of the signals that a job's processes die of. */
#include "signals.h"

#include <signal.h>

static const struct {
    int64_t number;
    const char *name, *description;
} signals[] = {
    {1, "SIGHUP", "Hangup"},
    {2, "SIGINT", "Interrupt"},
    {4, "SIGILL", "Illegal instruction"},
    {6, "SIGABRT", "Aborted"},
    {7, "SIGBUS", "Bus error"},
    {8, "SIGFPE", "Floating point exception"},
    {9, "SIGKILL", "Killed"},
    {10, "SIGUSR1", "User defined signal 1"},
    {11, "SIGSEGV", "Segmentation fault"},
    {13, "SIGPIPE", "Broken pipe"},
    {15, "SIGTERM", "Terminated"},
};

const char *signal_name(int64_t signal)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i].number == signal)
            return signals[i].name;
    return NULL;
}

int64_t signal_by_words(struct span text)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (span_equals(text, span_of(signals[i].name)) ||
            span_starts_with(text, span_of(signals[i].description)))
            return signals[i].number;
    return UNKNOWN_SIGNAL;
}

bool is_polite_signal(int64_t signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGTERM;
}
