/* The signals that a job's processes die of. Their numbers are the same on every Linux that we run
 * on. */
#include "signals.h"

#include <signal.h>

static const char *const names[] = {
    [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGILL] = "SIGILL",   [SIGABRT] = "SIGABRT",
    [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1",
    [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2", [SIGPIPE] = "SIGPIPE", [SIGTERM] = "SIGTERM",
};

const char *signal_name(int64_t signal)
{
    return (uint64_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

int64_t signal_by_words(struct span text)
{
    for (int signal = 1; signal <= SIGSYS; signal++) {
        if (signal_name(signal) && span_equals(text, span_of(signal_name(signal))))
            return signal;
        if (span_starts_with(text, span_of(strsignal(signal))))
            return signal;
    }
    return UNKNOWN_SIGNAL;
}

bool is_polite_signal(int64_t signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGTERM;
}
