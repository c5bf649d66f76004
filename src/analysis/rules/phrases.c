/* The pieces from which findings' sentences are made. */
#include "phrases.h"

#include "analysis/model/signals.h"
#include "analysis/model/thresholds.h"
#include "nccld/clock.h"
#include "nccld/output.h"
#include "nccld/utf8.h"

#include <inttypes.h>
#include <string.h>

#define HOST_LIST_LIMIT 120
#define NUMBERS_SHOWN 8
#define QUOTE_LIMIT 160

const char *say_hosts(const struct step *step, const struct list *hosts)
{
    struct list names = {0};
    bool are_outside = false;

    FOR_EACH (const struct host, host, *hosts) {
        if (has_name(host))
            list_add(step->arena, &names, host->name);
        are_outside |= host->outside;
    }
    if (names.count == 1)
        return list_first(&names);
    /* Folding would make 10.0.0.[1-2] of addresses. */
    if (are_outside && names.count == 2)
        return SAY(step, "%s and %s", (const char *)names.items[0], (const char *)names.items[1]);
    if (are_outside && names.count > 2)
        return say_count(step, names.count, "peer");

    const char *folded = fold_host_names(step->arena, &names);
    return strlen(folded) > HOST_LIST_LIMIT ? say_count(step, names.count, "host") : folded;
}

const char *say_where(const struct step *step, const struct list *hosts)
{
    const char *names = say_hosts(step, hosts);

    if (hosts->count > 2 && hosts->count == step->fleet_size)
        return SAY(step, " on all %zu hosts", hosts->count);
    return names[0] ? SAY(step, " on %s", names) : "";
}

const char *say_numbers(const struct step *step, const char *noun, const struct list *numbers)
{
    const int64_t *first = list_first(numbers);
    const int64_t *last = list_last(numbers);
    struct buffer text = {0};

    if (!first)
        return "";
    if (numbers->count > 2 && *last - *first == (int64_t)numbers->count - 1)
        return SAY(step, "%ss %" PRId64 "-%" PRId64, noun, *first, *last);
    if (numbers->count > NUMBERS_SHOWN)
        return say_count(step, numbers->count, noun);

    buffer_printf(&text, "%s%s", noun, plural(numbers->count));
    FOR_EACH (const int64_t, number, *numbers)
        buffer_printf(&text, "%c%" PRId64, number == first ? ' ' : ',', *number);
    return arena_take(step->arena, &text);
}

const char *say_suspects(const struct step *step, const struct candidate *candidate)
{
    struct list ranks = suspect_ranks(step->arena, step, candidate);
    struct list tasks = suspect_tasks(step->arena, candidate);
    const char *hosts = say_hosts(step, &candidate->hosts);
    const char *who = say_numbers(step, "rank", &ranks);

    if (!hosts[0])
        return who;
    if (!who[0])
        who = say_numbers(step, "task", &tasks);
    return who[0] ? SAY(step, "%s on %s", who, hosts) : hosts;
}

const char *say_when(const struct step *step, struct moment moment)
{
    if (moment.ms == NO_TIME)
        return "";
    /* NCCL's own timestamps have whole seconds. */
    if (!moment.host || !moment.host->log.has_records)
        return SAY(step, " at %.8s", CLOCK_TIME_OF_DAY(moment.ms));
    return SAY(step, " at %.12s", CLOCK_TIME_OF_DAY(moment.ms));
}

const char *say_duration(const struct step *step, int64_t ms)
{
    int64_t seconds = ms / SECOND_MS;

    if (seconds < 2)
        return SAY(step, "%" PRId64 " ms", ms);
    if (seconds < 120)
        return SAY(step, "%" PRId64 " s", seconds);
    if (seconds < 7200)
        return SAY(step, "%" PRId64 " min", seconds / 60);
    return SAY(step, "%" PRId64 " h", seconds / 3600);
}

const char *say_count(const struct step *step, uint64_t count, const char *noun)
{
    if (count != 1 && span_ends_with(span_of(noun), SPAN("s")))
        return SAY(step, "%" PRIu64 " %ses", count, noun);
    return SAY(step, "%" PRIu64 " %s%s", count, noun, plural(count));
}

const char *say_release(const struct step *step, int64_t release)
{
    return SAY(step, "%" PRId64 ".%" PRId64 ".%" PRId64, release / 10000, release / 100 % 100,
               release % 100);
}

const char *say_ending(const struct step *step, const struct ending *ending)
{
    int64_t signal = ending->signal;

    if (signal <= 0)
        return SAY(step, "exited with code %" PRId64, ending->code);
    if (signal_name(signal))
        return SAY(step, "died of signal %" PRId64 " (%s)", signal, signal_name(signal));
    if (signal == UNKNOWN_SIGNAL)
        return "died of a signal";
    return SAY(step, "died of signal %" PRId64, signal);
}

const char *say_meaning(const struct step *step, const struct complaint *complaint)
{
    const char *meaning = complaint->signature->meaning;
    const char *mark = strchr(meaning, '@');
    const char *adapter = span_of(complaint->adapter).data;

    if (!mark)
        return meaning;
    return SAY(step, "%.*s%s%s%s", (int)(mark - meaning), meaning, adapter[0] ? " " : "", adapter,
               mark + 1);
}

const char *say_peer_complaints(const struct step *step, const struct list *complaints,
                                bool names_peers)
{
    const struct complaint *first = list_first(complaints);
    struct list reporters = {0};
    struct list peers = {0};

    FOR_EACH (const struct complaint, complaint, *complaints) {
        list_add_once(step->arena, &reporters, complaint->process->host);
        if (complaint->peer && names_peers)
            list_add_once(step->arena, &peers, complaint->peer);
    }
    return SAY(step, "%s%s %s %s", say_count(step, complaints->count, "process"),
               say_where(step, &reporters), first->signature->meaning,
               peers.count ? say_hosts(step, &peers) : "a peer");
}

const char *say_quote(const struct step *step, struct span text)
{
    if (text.size <= QUOTE_LIMIT)
        return arena_text(step->arena, text);
    return SAY(step, "%.*s...", SPAN_ARGS(utf8_first(text, QUOTE_LIMIT)));
}

const char *say_where_to_look(const struct step *step)
{
    if (step->has_output)
        return "the first error is not in these lines: read the other hosts' logs and kernel logs";
    return "the first error is not in these lines: read the other hosts' logs and stderr";
}

const char *say_line(const struct step *step, const struct event *event)
{
    const char *line = event->evidence.text;
    const char *start = strstr(line, "what():");

    if (!start)
        start = strstr(line, event->text.data);
    return say_quote(step, span_trim(span_of(start ? start : line)));
}
