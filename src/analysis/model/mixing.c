/*
 * Steps that run side by side write into one file, and each has a rank 0. A line goes to the step
 * whose end srun reports next, which is right if each step that failed got one reason of its own.
 * Otherwise a step may have another's error, and its ranks would lead to a healthy host. Its words
 * are then set aside, where they name nobody, and the step is judged by its records. So are those
 * of a task whose array has one file for all, since we do not have the other tasks' logs.
 */
#include "event.h"
#include "job.h"
#include "thresholds.h"

struct speaker {
    struct step *step;
    const struct event *word;   /* Its first, or NULL. */
    const struct event *reason; /* Likewise. */
    bool has_other_reason;
};

static bool are_alike(const struct event *left, const struct event *right)
{
    return left->signature == right->signature && span_equals(left->text, right->text);
}

static struct speaker find_words(struct step *step)
{
    struct speaker speaker = {step, NULL, NULL, false};

    FOR_EACH (const struct event, event, step->events) {
        if (!speaker.word && is_own_word(event))
            speaker.word = event;
        if (!is_reason(event) || !is_live(event) || event->may_be_echo)
            continue;
        if (!speaker.reason)
            speaker.reason = event;
        speaker.has_other_reason |= !are_alike(speaker.reason, event);
    }
    return speaker;
}

bool steps_overlap(const struct step *left, const struct step *right)
{
    const struct step *first = left->header.start_ms < right->header.start_ms ? left : right;
    int64_t later_start_ms = MAX(left->header.start_ms, right->header.start_ms);

    if (left->restart != right->restart)
        return false;
    return first->end_ms == NO_TIME || later_start_ms < first->end_ms - OTHER_HOST_MARGIN_MS;
}

static bool ran_beside(const struct speaker *speaker, const struct step *other)
{
    const struct step *step = speaker->step;

    if (other == step || !steps_overlap(step, other))
        return false;
    return !other->output_starts.count ||
           table_find(&other->output_starts, NAME_KEY(span_of(speaker->word->file_key)));
}

static bool may_have_others_words(const struct speaker *speaker, const struct list *speakers)
{
    bool has_one_reason = speaker->reason && !speaker->has_other_reason;

    if (speaker->step->shares_array_output)
        return true;
    FOR_EACH (const struct speaker, other, *speakers)
        if (ran_beside(speaker, other->step) && (!has_one_reason || !other->reason))
            return true;
    return false;
}

/* Each kind of error is judged apart, since another step's is no consequence of it. */
static void set_reason_aside(struct job *job, int64_t id, struct event *event)
{
    enum kind kind = event->signature ? event->signature->kind : KIND_APP_EXCEPTION;
    struct step *mixture = job_step(job, id, -1, -1, INT64_MAX - kind);

    mixture->is_mixture = true;
    event->subject = nobody;
    list_add(mixture->arena, &mixture->events, event);
}

static void set_words_aside(struct job *job, struct step *step)
{
    struct list others = {0};

    FOR_EACH (struct event, event, step->events) {
        if (!is_own_word(event))
            list_add(step->arena, &others, event);
        else if (is_reason(event))
            set_reason_aside(job, step->job, event);
    }
    step->events = others;
}

void job_set_aside_mixed_words(struct job *job)
{
    struct list speakers = {0};

    FOR_EACH (struct step, step, job->steps)
        if (step->ran_nccl_without_success && is_launched_step(step->id)) {
            struct speaker speaker = find_words(step);

            LIST_ADD_COPY(&job->arena, &speakers, speaker);
        }
    FOR_EACH (const struct speaker, speaker, speakers)
        if (speaker->word && may_have_others_words(speaker, &speakers))
            set_words_aside(job, speaker->step);
}
