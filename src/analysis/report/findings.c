/* Turns a candidate into a finding: sorted suspects, a sentence, and advice. */
#include "diagnosis.h"

#include "analysis/rules/phrases.h"

static struct list name_hosts(struct arena *arena, const struct step *step,
                              const struct list *hosts)
{
    struct table seen = {0};
    struct list names = {0};

    FOR_EACH (const struct host, host, *hosts)
        if (table_add(step->arena, &seen, NAME_KEY(span_of(host->name))))
            list_add(arena, &names, arena_string(arena, host->name));
    list_sort_by(&names, by_text);
    return names;
}

/* "gpu-3 (task 2, rank 19)", where the ranks are left out if they are the tasks' numbers. */
static const char *say_hosts_first(const struct step *step, const struct candidate *candidate,
                                   const struct finding *finding)
{
    const char *hosts = say_hosts(step, &candidate->hosts);
    const char *tasks = say_numbers(step, "task", &finding->tasks);
    const char *ranks = say_numbers(step, "rank", &finding->ranks);

    if (!tasks[0] && !ranks[0])
        return hosts;
    if (!tasks[0] || !ranks[0])
        return SAY(step, "%s (%s%s)", hosts, tasks, ranks);
    if (strcmp(tasks + strlen("task"), ranks + strlen("rank")) == 0)
        return SAY(step, "%s (%s)", hosts, tasks);
    return SAY(step, "%s (%s, %s)", hosts, tasks, ranks);
}

static const char *say_summary(const struct step *step, const struct candidate *candidate,
                               const struct finding *finding)
{
    const char *suspects = say_suspects(step, candidate);

    if (!suspects[0] || candidate->wording == WORDING_WHOLE)
        return candidate->what;
    if (candidate->wording == WORDING_PREDICATE)
        return SAY(step, "%s %s", suspects, candidate->what);
    if (finding->hosts.count)
        suspects = say_hosts_first(step, candidate, finding);
    return SAY(step, "%s: %s", suspects, candidate->what);
}

/* Other nodes help only against a broken host, or one that is set up unlike the others. */
static bool should_exclude(const struct step *step, const struct candidate *candidate)
{
    if (!candidate->hosts.count)
        return false;
    /* With one host in sight, nothing says that the others are better. */
    if (step->fleet_size == 1 && is_in_fleet(list_first(&candidate->hosts)))
        return false;
    if (candidate->class == CLASS_SETUP)
        return !kinds[candidate->kind].follows_job &&
               2 * candidate->hosts.count <= step->fleet_size;
    return candidate->class == CLASS_HARDWARE;
}

static const char *say_next(struct arena *arena, const struct step *step,
                            const struct candidate *candidate)
{
    const char *next = arena_text(arena, span_of(candidate->next));
    struct list nodes = {0};

    if (!should_exclude(step, candidate))
        return next;
    FOR_EACH (const struct host, host, candidate->hosts)
        list_add(step->arena, &nodes, host->node ? host->node : host->name);
    return arena_printf(arena, "%s; resubmit with --exclude=%s", next,
                        fold_host_names(step->arena, &nodes));
}

static struct finding *make_finding(struct arena *arena, const struct step *step,
                                    const struct candidate *candidate)
{
    struct finding finding = {
        .kind = candidate->topic == KIND_UNRECOGNIZED ? candidate->kind : candidate->topic,
        .class = candidate->class,
        .severity = candidate->severity,
        .time_ms = candidate->time.ms,
        .hosts = name_hosts(arena, step, &candidate->hosts),
        .tasks = suspect_tasks(arena, candidate),
        .ranks = suspect_ranks(arena, step, candidate),
        .next = say_next(arena, step, candidate),
    };

    finding.summary = arena_string(arena, say_summary(step, candidate, &finding));
    for (size_t i = 0; i < candidate->evidence_count; i++) {
        struct evidence cited = candidate->evidence[i];

        cited.file = arena_string(arena, cited.file);
        cited.text = arena_string(arena, cited.text);
        LIST_ADD_COPY(arena, &finding.evidence, cited);
    }
    return ARENA_COPY(arena, finding);
}

struct finding *make_explanation(struct arena *arena, const struct step *step,
                                 const struct ranking *ranking, const struct placing *placing)
{
    struct finding *finding = make_finding(arena, step, placing->candidate);

    finding->rule = placing->candidate->rule;
    finding->strength = placing->candidate->strength;
    finding->standing = placing->standing;
    finding->why = placing->why;
    /* Candidates are numbered from 1, in the order of their placings. */
    for (size_t i = 0; i < ranking->placings.count; i++)
        if (((const struct placing *)ranking->placings.items[i])->candidate == placing->other)
            finding->why = arena_printf(arena, "%s #%zu", placing->why, i + 1);
    return finding;
}

/* A note's advice is shown only where the note is the best lead in an open question. */
static bool is_lead(const struct step *step, const struct ranking *ranking,
                    const struct placing *placing)
{
    if (ranking->verdict == VERDICT_CLEAN || placing != list_first(&ranking->placings))
        return false;
    /* Once NCCL has come up, the way it was set up does not say why a job went silent. */
    return !step->connected || placing->candidate->strength != STRENGTH_DIFFERENCE;
}

struct finding *make_placed_finding(struct arena *arena, const struct step *step,
                                    const struct ranking *ranking, const struct placing *placing)
{
    struct candidate shown = *placing->candidate;

    /* A difference shows no failure by itself, so it also cites the failure that it explains. */
    if (placing->standing == STANDING_CAUSE && shown.strength == STRENGTH_DIFFERENCE) {
        shown.severity = SEVERITY_ERROR;
        cite(&shown, ranking->effect->evidence[0]);
    }
    if (placing->standing == STANDING_CAUSE && ranking->is_bare_exit &&
        ranking->verdict != VERDICT_FAILED)
        shown.next = "nothing, if the script meant to go on after it, as after `srun test -e FILE`";
    if (placing->standing == STANDING_LATER)
        shown.what = SAY(step, "later%s, %s%s", say_where(step, &shown.hosts),
                         shown.wording == WORDING_PREDICATE ? "a process " : "", shown.what);
    if (placing->standing == STANDING_LATER || placing->standing == STANDING_ASIDE) {
        shown.severity = SEVERITY_NOTE;
        suspect_nobody(&shown);
    }
    struct finding *finding = make_finding(arena, step, &shown);
    finding->is_cause = placing->standing == STANDING_CAUSE;
    finding->shows_next = shown.severity != SEVERITY_NOTE || is_lead(step, ranking, placing);
    return finding;
}
