/* Puts the candidates of all rules in one order, and picks the cause. It changes none of them. */
#ifndef ANALYSIS_RULES_RANKING_RANKING_H
#define ANALYSIS_RULES_RANKING_RANKING_H

#include "analysis/rules/candidate.h"

/* The worst comes last. */
enum verdict {
    VERDICT_CLEAN,
    VERDICT_UNKNOWN,
    VERDICT_DEGRADED,
    VERDICT_FAILED,
};

/* What becomes of a candidate. */
enum standing {
    STANDING_CAUSE,
    STANDING_LISTED, /* A finding, as its rule gave it. */
    STANDING_ASIDE,  /* A note that accuses nobody, since there is a cause. */
    STANDING_LATER,  /* The same, for a fault that followed from the cause. */
    STANDING_LEFT_OUT,
};

struct placing {
    const struct candidate *candidate;
    enum standing standing;
    const char *why;               /* For --explain. It may lead up to `other`. */
    const struct candidate *other; /* Or NULL. */
};

struct ranking {
    enum verdict verdict;
    struct list placings;           /* By standing, and then the best first. */
    const struct candidate *cause;  /* Or NULL. */
    const struct candidate *effect; /* The failure that the cause explains, or NULL. */
    bool is_bare_exit; /* It may only have answered no, as `srun test -e checkpoint` does. */
};

struct ranking rank_candidates(const struct step *step, const struct list *candidates);

/* explanations.c: why `cause` explains `effect`, or NULL if it does not. */
const char *explains(const struct candidate *cause, const struct candidate *effect);

#endif
