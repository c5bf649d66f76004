/* Counts the versions, traits and variables of the suspect's hosts, and those of the rest. */
#include "job_page.h"

#include "analysis/model/environment.h"
#include "analysis/rules/phrases.h"
#include "html.h"

#include <stdio.h>

/* So many hosts or processes have one value. */
struct share {
    const char *text;
    size_t count;
};

enum side {
    SIDE_SUSPECT,
    SIDE_REST,
    SIDE_COUNT,
};

struct row {
    const char *name;
    const char *noun;               /* What its shares count. */
    bool is_by_rank;                /* Each rank or host is meant to have its own value. */
    struct list shares[SIDE_COUNT]; /* The commonest first, once all are counted. */
};

struct comparison {
    const struct step *step;
    const struct list *suspects;
    struct table shares; /* By row, side and text. */
    struct list rows;
};

/* A row joins the table with its first value. */
static void count_value(struct comparison *table, struct row *row, const struct host *host,
                        const char *text)
{
    struct arena *arena = table->step->arena;
    enum side side = list_holds(table->suspects, host) ? SIDE_SUSPECT : SIDE_REST;
    struct share *share =
        table_item(arena, &table->shares, (struct key){row, side, span_of(text)}, sizeof *share);

    if (share->count++)
        return;
    share->text = text;
    list_add(arena, &row->shares[side], share);
    list_add_once(arena, &table->rows, row);
}

static struct sort_key commonest_first(const void *item)
{
    const struct share *share = item;

    return (struct sort_key){{-(int64_t)share->count}, share->text};
}

/* The suspect has a value that is not the usual one. With no suspect, the hosts disagree. */
static bool differs(const struct comparison *table, const struct row *row)
{
    const struct list *rest = &row->shares[SIDE_REST];
    const struct share *usual = list_first(rest);

    if (row->is_by_rank)
        return false;
    if (!table->suspects->count)
        return rest->count > 1;
    FOR_EACH (const struct share, share, row->shares[SIDE_SUSPECT])
        if (usual && strcmp(share->text, usual->text) != 0)
            return true;
    return false;
}

static void add_release(struct comparison *table)
{
    const struct step *step = table->step;
    struct row *row = ARENA_COPY(step->arena, (struct row){"NCCL version", .noun = "process"});

    FOR_EACH (const struct process, process, step->processes) {
        int64_t release = process->release.first;

        if (release && release == process->release.last)
            count_value(table, row, process->host, say_release(step, release));
    }
}

static void add_trait(struct comparison *table, enum trait_id id)
{
    static const char *const names[TRAIT_COUNT] = {
        [TRAIT_DRIVER] = "CUDA driver",        [TRAIT_NETWORK] = "Network",
        [TRAIT_ADAPTERS] = "Adapters",         [TRAIT_LINK_LAYER] = "Link layer",
        [TRAIT_INTERFACE] = "Interface",       [TRAIT_SUBNET] = "Subnet",
        [TRAIT_GDR] = "GPUDirect RDMA in use", [TRAIT_GDR_MODULE] = "GPUDirect RDMA support",
        [TRAIT_NVLS_SUPPORT] = "NVLS support", [TRAIT_NVLS_CHANNELS] = "NVLS in use",
    };
    struct row *row = ARENA_COPY(table->step->arena, (struct row){names[id], .noun = "host"});

    FOR_EACH (const struct host, host, table->step->hosts)
        if (host->traits[id].value)
            count_value(table, row, host, host->traits[id].value);
}

static void add_variable(struct comparison *table, const struct env_view *view,
                         const struct env_comparison *comparison)
{
    struct row *row = ARENA_COPY(table->step->arena,
                                 (struct row){comparison->variable->name, "process",
                                              .is_by_rank = comparison->spread == ENV_BY_RANK});

    env_list_unset(table->step, view, comparison);
    FOR_EACH (const struct env_value, value, comparison->values)
        FOR_EACH (const struct process, process, value->processes)
            count_value(table, row, process->host, value->text ? value->text : "(unset)");
}

static void print_shares(const struct step *step, const struct row *row, enum side side)
{
    const struct list *shares = &row->shares[side];

    printf("<td>");
    for (size_t i = 0; i < MIN(shares->count, VALUE_LIMIT); i++) {
        const struct share *share = shares->items[i];

        printf("<div><code>%s</code> <span class=\"faint\">(%s)</span></div>",
               html_escape(share->text, NAME_BYTES), say_count(step, share->count, row->noun));
    }
    if (shares->count > VALUE_LIMIT)
        printf("<div class=\"faint\">and %zu more</div>", shares->count - VALUE_LIMIT);
    if (!shares->count)
        printf("<span class=\"faint\">not logged</span>");
    printf("</td>");
}

static void print_rows(const struct comparison *table, bool differing)
{
    FOR_EACH (const struct row, row, table->rows) {
        if (differs(table, row) != differing)
            continue;
        printf("<tr%s><th>%s", differing ? " class=\"differs\"" : "",
               html_escape(row->name, NAME_BYTES));
        if (differing)
            printf(" <span class=\"bad\">≠&nbsp;differs</span>");
        if (row->is_by_rank)
            printf(" <span class=\"faint\">by rank or host</span>");
        printf("</th>");
        if (table->suspects->count)
            print_shares(table->step, row, SIDE_SUSPECT);
        print_shares(table->step, row, SIDE_REST);
        puts("</tr>");
    }
}

void print_comparison(const struct step *step, const struct list *suspects,
                      const char *suspect_names)
{
    struct comparison table = {.step = step, .suspects = suspects};
    struct env_view view = env_view(step, ENV_ANY);
    struct list variables = env_compare(step, &view);
    /* Those that differ come first, so the limit leaves out the others. */
    size_t shown = MIN(variables.count, VARIABLE_LIMIT);

    add_release(&table);
    for (enum trait_id id = 0; id < TRAIT_COUNT; id++)
        add_trait(&table, id);
    for (size_t i = 0; i < shown; i++)
        add_variable(&table, &view, variables.items[i]);
    if (!table.rows.count)
        return;
    FOR_EACH (struct row, row, table.rows)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            list_sort_by(&row->shares[side], commonest_first);
    printf("<h2>Versions and environment</h2>\n<table class=\"comparison\"><thead><tr><td></td>");
    if (suspects->count)
        printf("<th>%s</th><th>The other hosts</th>", html_escape(suspect_names, NAME_BYTES));
    else
        printf("<th>All hosts</th>");
    puts("</tr></thead><tbody>");
    print_rows(&table, true);
    print_rows(&table, false);
    puts("</tbody></table>");
    print_omitted(variables.count - shown, "variable", "env");
}
