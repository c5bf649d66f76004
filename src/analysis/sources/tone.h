/* How a line of any program reads, by its words alone. */
#ifndef ANALYSIS_SOURCES_TONE_H
#define ANALYSIS_SOURCES_TONE_H

#include "analysis/model/remark.h"

/* A stack, a progress bar or a launcher's teardown. It takes a line with no prefixes. */
bool is_noise(struct span text);
enum tone find_tone(struct span text);
/* The kind that an error's words suggest, or KIND_UNRECOGNIZED. */
enum kind find_topic(struct span text);
/* It tells of a peer or of a wait, so it may be a victim's. */
bool sounds_like_echo(struct span text);
/* What lines that differ only in their numbers have in common. It lasts until the next call. */
struct span find_shape(struct span text);

#endif
