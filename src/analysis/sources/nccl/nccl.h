/*
 * The source for NCCL's own lines. It keeps what matters of each, so memory follows the processes
 * and not the lines.
 *
 *   lines.c           finds each line's process, and its reader among these:
 *   warnings.c        warnings and backtraces, by the table in signatures.c, which match.c searches
 *   traits.c          releases, networks, adapters and variables
 *   communicators.c   init, abort and destroy
 *   calls.c           COLL lines
 *   call_records.c    the `calls` records that stand in for them
 *   quotes.c          NCCL's words in other programs' lines
 */
#ifndef ANALYSIS_SOURCES_NCCL_NCCL_H
#define ANALYSIS_SOURCES_NCCL_NCCL_H

#include "analysis/model/complaint.h"
#include "analysis/sources/scan.h"

/* The current line, until the copy is used again. */
struct evidence keep_line_in(struct scan *scan, struct line_copy *copy);
/* Makes the current line the member's last, in memory that is reused. */
void keep_last_line(struct scan *scan, struct member_reading *reading);
/* Notes that the current process got further with its work. */
void note_progress(struct scan *scan);
void reach_stage(struct scan *scan, enum stage stage);

void read_warning(struct scan *scan);
/* Each of these returns false if the current INFO line is not of its sort. */
bool read_info_signature(struct scan *scan);
bool read_backtrace(struct scan *scan);
bool read_communicator(struct scan *scan);
bool read_channel(struct scan *scan);
/* The fast way, for a collective that is just what the other ranks called at that position. */
bool read_expected_call(struct scan *scan);
bool read_call(struct scan *scan);
bool read_trait(struct scan *scan);

/* Another program repeats NCCL's words. False if they say nothing that we know. */
bool add_quote(struct scan *scan, struct subject subject, struct span quote);
/* What a warning names, or nothing. */
struct span find_peer(struct span message);
struct span find_adapter(struct span message);
/* The current thread has got over its earlier complaints: all, or those of a plugin's start. */
void forgive_thread(struct scan *scan, bool only_plugin);
/* The member of the current process at this address; `size` is for one with no init lines. */
struct member_reading *find_caller(struct scan *scan, uint64_t address, int64_t size);
/* At each `Init COMPLETE`, which the plugin counts too. */
void expect_call_records(struct scan *scan, struct member *member, uint64_t address);
void repeat_call(struct scan *scan, struct member_reading *reading, uint64_t count);

/* signatures.c: the last entry matches every warning. */
extern const struct signature signatures[];
extern const size_t signature_count;

/* `text` is the message with the FILE:LINE before it. Never NULL. */
const struct signature *match_warning(struct span text);
/* NULL for nearly all INFO lines. */
const struct signature *match_info(struct span message);
const struct signature *match_backtrace(struct span message);

#endif
