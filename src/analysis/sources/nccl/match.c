/*
 * Finds a line's entry in the table of signatures, quickly enough for a flood of warnings. A text
 * that lacks one of a pattern's pairs of adjacent bytes cannot match, and that is quick to tell.
 */
#include "nccl.h"

#include "nccld/containers.h"

#define PAIR_WORDS 8
/* No INFO pattern has a star this early. */
#define OPENING_SIZE 8

/* Which pairs a text holds, give or take collisions. */
struct pair_set {
    uint64_t bits[PAIR_WORDS];
};

struct entry {
    const struct signature *signature;
    struct span pattern;
    struct pair_set pairs;
};

static struct list warnings, infos, backtraces;

static struct pair_set find_pairs(struct span text)
{
    struct pair_set pairs = {{0}};

    for (size_t at = 1; at < text.size; at++) {
        unsigned pair = (unsigned char)text.data[at - 1] * 67U + (unsigned char)text.data[at];

        if (text.data[at - 1] != '*' && text.data[at] != '*')
            pairs.bits[pair / 64 % PAIR_WORDS] |= UINT64_C(1) << pair % 64;
    }
    return pairs;
}

static void sort_signatures(void)
{
    static struct arena arena;

    for (size_t i = 0; i < signature_count; i++) {
        struct span pattern = span_of(signatures[i].pattern);
        struct list *group = &warnings;

        if (span_take_prefix(&pattern, SPAN("INFO ")))
            group = &infos;
        else if (span_take_prefix(&pattern, SPAN("BACKTRACE ")))
            group = &backtraces;
        LIST_ADD_COPY(&arena, group, (struct entry){&signatures[i], pattern, find_pairs(pattern)});
    }
}

/* True if the pieces between the pattern's stars stand in the text, in their order. */
static bool holds_pieces(struct span text, struct span pattern)
{
    while (pattern.size) {
        struct span piece = span_take_until(&pattern, '*');
        const char *found = span_find(text, piece);

        if (!found)
            return false;
        text = span_from(text, found + piece.size);
    }
    return true;
}

static const struct signature *search(const struct list *group, struct span text)
{
    struct pair_set pairs = find_pairs(text);

    if (!warnings.count)
        sort_signatures();
    FOR_EACH (const struct entry, entry, *group) {
        size_t word = 0;

        while (word < PAIR_WORDS && !(entry->pairs.bits[word] & ~pairs.bits[word]))
            word++;
        if (word == PAIR_WORDS && holds_pieces(text, entry->pattern))
            return entry->signature;
    }
    return NULL;
}

const struct signature *match_warning(struct span text)
{
    return search(&warnings, text);
}

const struct signature *match_backtrace(struct span message)
{
    return search(&backtraces, message);
}

const struct signature *match_info(struct span message)
{
    if (!infos.count)
        sort_signatures();
    FOR_EACH (const struct entry, entry, infos)
        if (span_starts_with(message, (struct span){entry->pattern.data, OPENING_SIZE}) &&
            holds_pieces(message, entry->pattern))
            return entry->signature;
    return NULL;
}
