/* With NCCL_DEBUG unset, a program's quote of NCCL's last warning is all that its output has. */
#include "nccl.h"

#include "analysis/sources/source.h"

bool add_quote(struct scan *scan, struct subject subject, struct span quote)
{
    struct event event = {EVENT_NCCL_QUOTE, subject, find_peer(quote),
                          .signature = match_warning(quote), .adapter = find_adapter(quote)};

    if (!IS_ONE_OF(event.signature->role, ROLE_UNKNOWN, ROLE_HARMLESS, ROLE_STRAY)) {
        scan_add_event(scan, event);
        return true;
    }
    if (!scan->joins)
        scan_enter_step(scan);
    return false;
}

/* PyTorch puts the quote on the next line, unless a logger has joined the two. */
static void read_last_error(struct scan *scan)
{
    scan->nccl.quote_line = scan->position + 1;
    watch_next_lines(scan, 1);
}

static void read_any_line(struct scan *scan)
{
    if (scan->position == scan->nccl.quote_line)
        add_quote(scan, scan_subject(scan), span_trim(scan->entry.text));
}

static const struct message messages[] = {
    {PHRASE("Last error:") "\\s*$", .read = read_last_error},
};

const struct source quote_source = {messages, COUNT_OF(messages), read_any_line};
