/* A list or table that outgrows its array leaves the old one in the arena. */
#include "nccld/containers.h"

#include "nccld/hostlist.h"
#include "nccld/output.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_WITHOUT_INDEX 16

struct entry {
    uint64_t hash;
    struct key key;
    void *value;
};

void list_add(struct arena *arena, struct list *list, const void *item)
{
    if (list->count + 1 >= list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 4;

        void **larger = arena_alloc(arena, list->capacity * sizeof(void *));
        if (list->count)
            memcpy(larger, list->items, list->count * sizeof(void *));
        list->items = larger;
    }
    memcpy(&list->items[list->count++], &item, sizeof item);
    if (list->index)
        *table_place(arena, list->index, (struct key){.scope = item}) = list->index;
}

void list_add_once(struct arena *arena, struct list *list, const void *item)
{
    if (!list->index && list->count >= LONGEST_WITHOUT_INDEX) {
        list->index = arena_alloc(arena, sizeof *list->index);
        FOR_EACH (const char, held, *list)
            *table_place(arena, list->index, (struct key){.scope = held}) = list->index;
    }
    if (!list_holds(list, item))
        list_add(arena, list, item);
}

int compare_keys(struct sort_key left, struct sort_key right)
{
    for (size_t i = 0; i < COUNT_OF(left.numbers); i++)
        if (left.numbers[i] != right.numbers[i])
            return compare_numbers(left.numbers[i], right.numbers[i]);
    return hostlist_compare(span_of(left.name), span_of(right.name));
}

struct sort_key by_text(const void *text)
{
    return (struct sort_key){.name = text};
}

struct sort_key by_number(const void *number)
{
    return SORT_KEY(*(const int64_t *)number);
}

static int compare_items(const void *left, const void *right, void *context)
{
    struct sort_key (**key_of)(const void *) = context;

    return compare_keys((*key_of)(*(void *const *)left), (*key_of)(*(void *const *)right));
}

void list_sort_by(struct list *list, struct sort_key (*key_of)(const void *item))
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof(void *), compare_items, &key_of);
}

void **list_items(const struct list *list)
{
    static void *none[1];

    return list->count ? list->items : none;
}

void *list_first(const struct list *list)
{
    return list->count ? list->items[0] : NULL;
}

void *list_last(const struct list *list)
{
    return list->count ? list->items[list->count - 1] : NULL;
}

bool list_holds(const struct list *list, const void *item)
{
    if (list->index)
        return table_find(list->index, (struct key){.scope = item}) != NULL;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return true;
    return false;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t hash_key(struct key key)
{
    uint64_t hash = mix(mix(0, (uintptr_t)key.scope), key.number);
    uint64_t word = 0;
    size_t at = 0;

    for (; at + sizeof word <= key.name.size; at += sizeof word) {
        memcpy(&word, key.name.data + at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; at < key.name.size; at++)
        word = word << 8 | (unsigned char)key.name.data[at];
    return mix(hash, word);
}

/* The key's entry, or the empty place where it belongs. */
static struct entry **probe(const struct table *table, uint64_t hash, struct key key)
{
    for (uint64_t at = hash;; at++) {
        struct entry **place = &table->entries[at & (table->capacity - 1)];
        const struct entry *entry = *place;

        if (!entry || (entry->hash == hash && entry->key.scope == key.scope &&
                       entry->key.number == key.number && span_equals(entry->key.name, key.name)))
            return place;
    }
}

static void grow(struct arena *arena, struct table *table)
{
    struct table old = *table;

    table->capacity = old.capacity ? 2 * old.capacity : 8;
    table->entries = arena_alloc(arena, table->capacity * sizeof(void *));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i])
            *probe(table, old.entries[i]->hash, old.entries[i]->key) = old.entries[i];
}

void *table_find(const struct table *table, struct key key)
{
    const struct entry *entry = table->count ? *probe(table, hash_key(key), key) : NULL;

    return entry ? entry->value : NULL;
}

void **table_place(struct arena *arena, struct table *table, struct key key)
{
    uint64_t hash = hash_key(key);

    if (2 * table->count >= table->capacity)
        grow(arena, table);

    struct entry **place = probe(table, hash, key);
    if (!*place) {
        if (key.name.size)
            key.name.data = arena_text(arena, key.name);
        *place = arena_alloc(arena, sizeof **place);
        **place = (struct entry){hash, key, NULL};
        table->count++;
    }
    return &(*place)->value;
}

void table_set(struct arena *arena, struct table *table, struct key key, const void *value)
{
    memcpy(table_place(arena, table, key), &value, sizeof value);
}

bool table_add(struct arena *arena, struct table *table, struct key key)
{
    void **place = table_place(arena, table, key);
    bool is_new = !*place;

    *place = table;
    return is_new;
}

void *table_item(struct arena *arena, struct table *table, struct key key, size_t size)
{
    void **place = table_place(arena, table, key);

    if (!*place)
        *place = arena_alloc(arena, size);
    return *place;
}

bool is_one_of(int value, const int values[])
{
    while (*values >= 0 && *values != value)
        values++;
    return *values >= 0;
}

int compare_numbers(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

int compare_int64s(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

const char *fold_host_names(struct arena *arena, const struct list *names)
{
    struct span *spans = must(calloc(names->count + 1, sizeof *spans));
    struct buffer folded = {0};

    for (size_t i = 0; i < names->count; i++)
        spans[i] = span_of(names->items[i]);
    hostlist_fold(spans, names->count, &folded);
    free(spans);
    return arena_take(arena, &folded);
}
