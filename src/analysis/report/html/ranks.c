/* The table of each rank's progress and activity. Ranks that stand alike share a row. */
#include "job_page.h"

#include "analysis/rules/phrases.h"
#include "html.h"
#include "nccld/output.h"

#include <inttypes.h>
#include <stdio.h>

struct group {
    const char *calls, *activity;
    bool is_suspect;
    struct candidate ranks; /* Only to collect and name them. */
};

static bool is_suspect(const struct report *report, const struct process *process)
{
    const struct finding *first = list_first(&report->findings);

    if (!first || first->severity == SEVERITY_NOTE)
        return false;
    FOR_EACH (const int64_t, rank, first->ranks)
        if (*rank == process->rank)
            return true;
    return false;
}

/* "477 (3 behind) among 4 ranks; 160 among 2 ranks" */
static const char *say_calls(const struct step *step, const struct process *process)
{
    struct buffer text = {0};

    FOR_EACH (const struct member, member, process->members) {
        uint64_t most = member->communicator->most_calls;

        if (!most)
            continue;
        buffer_append(&text, text.size ? SPAN("; ") : SPAN(""));
        if (member->may_have_more || !has_all_lines(step, process->host) || !has_all_calls(member))
            buffer_printf(&text, "at least %" PRIu64, member->call_count);
        else if (member->call_count < most)
            buffer_printf(&text, "%" PRIu64 " (%" PRIu64 " behind)", member->call_count,
                          most - member->call_count);
        else
            buffer_printf(&text, "%" PRIu64, member->call_count);
        buffer_printf(&text, " among %s", say_count(step, (uint64_t)member->size, "rank"));
    }
    return arena_take(step->arena, &text);
}

static const char *say_activity(const struct process *process)
{
    if (is_in_spell(process, SPELL_IDLE))
        return "idle";
    return is_in_spell(process, SPELL_BUSY) ? "busy" : "";
}

static struct sort_key oddest_first(const void *item)
{
    const struct group *group = item;

    return (struct sort_key){{!group->is_suspect, (int64_t)group->ranks.processes.count},
                             group->calls};
}

static struct list find_groups(const struct step *step, const struct report *report)
{
    struct table by_words = {0};
    struct list groups = {0};

    FOR_EACH (const struct process, process, step->processes) {
        struct group own = {say_calls(step, process), say_activity(process),
                            is_suspect(report, process), .ranks = {0}};

        if (was_restarted(step, process) || (!own.calls[0] && !own.activity[0]))
            continue;

        struct key key = {own.activity, own.is_suspect, span_of(own.calls)};
        struct group *group = table_item(step->arena, &by_words, key, sizeof *group);
        if (!group->calls) {
            *group = own;
            list_add(step->arena, &groups, group);
        }
        suspect_process(step, &group->ranks, process);
    }
    list_sort_by(&groups, oddest_first);
    return groups;
}

static void print_cell(const char *text, const char *absence)
{
    if (text[0])
        printf("<td>%s</td>", html_escape(text, ROW_BYTES));
    else
        printf("<td class=\"faint\">%s</td>", absence);
}

void print_ranks(const struct step *step, const struct report *report)
{
    struct list groups = find_groups(step, report);
    size_t shown = 0;
    size_t omitted = 0;

    if (!groups.count)
        return;
    printf("<h2>Progress</h2>\n<table class=\"ranks\"><thead><tr><th>Ranks</th>"
           "<th>Collective calls in each communicator</th><th>%s</th></tr></thead><tbody>\n",
           step->outcome == OUTCOME_RUNNING ? "Now" : "When it failed");
    FOR_EACH (const struct group, group, groups) {
        if (shown++ >= RANK_ROW_LIMIT) {
            omitted += group->ranks.processes.count;
            continue;
        }
        printf("<tr%s><th>%s</th>", group->is_suspect ? " class=\"differs\"" : "",
               html_escape(say_suspects(step, &group->ranks), ROW_BYTES));
        print_cell(group->calls, "not counted");
        print_cell(group->activity, "–");
        puts("</tr>");
    }
    puts("</tbody></table>");
    if (omitted)
        printf("<p class=\"faint omitted\">Left out: %zu more rank%s.</p>\n", omitted,
               plural(omitted));
}
