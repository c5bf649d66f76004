/*
 * A rule answers one question about a settled step, changes nothing, and adds candidates to
 * `found`. Each has a file of its own name, and a row in table.c. The map of this folder:
 *
 *   death/         who died first, of what, and whom the others lost
 *   hang/          who is behind, late, idle, frozen or silent
 *   hardware/      what NCCL, the kernel and the ports say of a host
 *   setup/         which host differs from the others
 *   ranking/       the one order of candidates, the cause, and the verdict
 *   thresholds.h   every time and count that a rule goes by
 *
 * The other files here are what the rules share.
 */
#ifndef ANALYSIS_RULES_RULE_H
#define ANALYSIS_RULES_RULE_H

#include "analysis/model/event.h"
#include "candidate.h"
#include "phrases.h"
#include "thresholds.h"

typedef void rule(const struct step *step, struct list *found);

/* death/ */
rule find_first_death, find_out_of_memory, find_shortage, find_stated_fault, find_exception,
    find_last_words, find_unknown_warning, find_lost_peer, find_left_early, find_silent_node,
    find_ending;
/* hang/ */
rule find_unfinished_init, find_rendezvous, find_odd_call, find_frozen_process, find_idle_rank,
    find_rank_behind, find_late_rank, find_silent_rank;
/* hardware/ */
rule find_kernel_fault, find_port_fault, find_local_fault;
/* setup/ */
rule find_rank_layout, find_odd_release, find_odd_host, find_wrong_interface, find_slow_network,
    find_odd_variable;

/* table.c: the candidates of all rules, in the table's order. */
struct list apply_rules(const struct step *step);

/* reporters.c: a candidate against the hosts that logged the complaints, which are of one kind. */
struct candidate *add_reporters(const struct step *step, struct list *found,
                                const struct list *complaints, enum strength strength,
                                enum severity severity);
/* Suspects the processes that logged them, however many those are. */
void suspect_reporters(const struct step *step, struct candidate *candidate,
                       const struct list *complaints);
/* The hosts that logged them. */
struct list reporters_of(const struct step *step, const struct list *complaints);

/*
 * suspects.c: a candidate that cites the events, and suspects their processes if those stand out.
 * `predicate` says what they did, as in "raised an exception".
 */
struct candidate *add_events(const struct step *step, struct list *found, const struct list *events,
                             enum kind kind, enum strength strength, const char *predicate);
/* Suspects the processes if they stand out. Otherwise their count is the subject of `what`. */
void suspect_if_few(const struct step *step, struct candidate *candidate,
                    const struct list *processes);
/* The same for deaths, which it cites. */
void suspect_dead(const struct step *step, struct candidate *candidate, const struct list *deaths);
/* Suspects that are only missing from lines are a place to look, unless their logs are whole. */
void doubt_unseen_suspects(const struct step *step, struct candidate *candidate);
/* One that cites the event, and suspects nobody. */
struct candidate *add_symptom(const struct step *step, struct list *found,
                              const struct event *event, enum kind kind, const char *what);

/* kernel_fault.c: false if the kernel's event is known to be about another job's GPU or process. */
bool concerns_step(const struct step *step, const struct event *event);
/* last_words.c: adds what the job said before that death, which may be NULL, to a candidate. */
void quote_last_words(const struct step *step, struct candidate *candidate,
                      const struct ending *death);
/* exception.c: once a process or its peers have given up, anything may fail on the way out. */
bool is_on_the_way_out(const struct step *step, const struct event *event);
/* shortage.c: adds what the node's `resources` record, or else the signal, says of a death. */
void advise_on_signal(const struct step *step, struct candidate *candidate,
                      const struct ending *death);
/* out_of_memory.c: the same for a child on that host, which the program says got SIGKILL. */
void advise_on_killed_child(const struct step *step, struct candidate *candidate,
                            const struct host *host);
/* If the host's record shows that the OOM killer sent no SIGKILL, says so and returns true. */
bool clear_oom_killer(const struct step *step, struct candidate *candidate,
                      const struct host *host);
#define FIND_THE_KILLER \
    "look for who else sends SIGKILL: a person, scancel, a launcher or a watchdog"

/* first_death.c: the deaths that are the cause, if any. */
struct list find_first_deaths(const struct step *step);

/* peer_graph.c: what the complaints about other hosts come to. */
struct accusation {
    struct list complaints;  /* Those of the kind that says most, earliest first. */
    const struct host *host; /* The one at the end of them, or NULL. */
    size_t accusers;         /* The hosts that name it. */
};

struct accusation follow_complaints(const struct step *step);

#endif
