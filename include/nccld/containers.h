/* Lists and hash tables that live in an arena. Start from {0}. */
#ifndef NCCLD_CONTAINERS_H
#define NCCLD_CONTAINERS_H

#include "nccld/arena.h"

#include <sys/param.h>

/* Pointers, none of them NULL. */
struct list {
    void **items;
    size_t count;
    size_t capacity;
    struct table *index; /* Keeps list_holds quick in a long list that list_add_once fills. */
};

void list_add(struct arena *arena, struct list *list, const void *item);
void list_add_once(struct arena *arena, struct list *list, const void *item);
/* Adds a copy of a variable, or of a compound literal. */
#define LIST_ADD_COPY(arena, list, ...) list_add(arena, list, ARENA_COPY(arena, __VA_ARGS__))

/* Items are ordered by the numbers, each in turn, and then by the name, as a host list is. */
struct sort_key {
    int64_t numbers[6];
    const char *name;
};
#define SORT_KEY(...) ((struct sort_key){.numbers = {__VA_ARGS__}})

int compare_keys(struct sort_key left, struct sort_key right);
void list_sort_by(struct list *list, struct sort_key (*key_of)(const void *item));
/* For lists of strings, and of int64_t. */
struct sort_key by_text(const void *text);
struct sort_key by_number(const void *number);
/* The items, with a NULL after them. */
void **list_items(const struct list *list);
/* Each is NULL if the list is empty. */
void *list_first(const struct list *list);
void *list_last(const struct list *list);
bool list_holds(const struct list *list, const void *item);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name. */
#define FOR_EACH(type, item, list)                                    \
    for (type * item, **item##_cursor = (type **)list_items(&(list)); \
         (item = *(void *const *)(const void *)item##_cursor); item##_cursor++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A hash table. `scope` is only an address, which lets many maps share one table. */
struct key {
    const void *scope;
    uint64_t number;
    struct span name;
};

#define NUMBER_KEY(value) ((struct key){.number = (uint64_t)(value)})
#define NAME_KEY(span) ((struct key){.name = (span)})
#define POINTER_KEY(pointer) ((struct key){.scope = (pointer)})
/* For an array of numbers. */
#define ARRAY_KEY(array) ((struct key){.name = {(const char *)(array), sizeof(array)}})

struct table {
    struct entry **entries;
    size_t count;
    size_t capacity;
};

/* NULL if the key is absent. */
void *table_find(const struct table *table, struct key key);
/* Where the key's value is kept, which is NULL at first. The place never moves. */
void **table_place(struct arena *arena, struct table *table, struct key key);

void table_set(struct arena *arena, struct table *table, struct key key, const void *value);
/* For a table that is a set of keys. False if it had that one already. */
bool table_add(struct arena *arena, struct table *table, struct key key);
/* The key's value, which is `size` zeroed bytes at first. */
void *table_item(struct arena *arena, struct table *table, struct key key, size_t size);

/* For the values of an enum. */
#define IS_ONE_OF(value, ...) is_one_of((int)(value), (const int[]){__VA_ARGS__, -1})
bool is_one_of(int value, const int values[]);

/* For qsort, and the like. */
int compare_numbers(int64_t left, int64_t right);
int compare_int64s(const void *left, const void *right);

/* A list of strings as a Slurm host list. */
const char *fold_host_names(struct arena *arena, const struct list *names);

#endif
