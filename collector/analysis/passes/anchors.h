/* An anchor is a launch, copy or wait that comes once in each pass. The laps between its
 * occurrences then launch much the same kernels. Of the anchors that cover the run, the rarest
 * marks the outermost loop. The model is a typical lap, with which the others are compared. A lap
 * that spans a fold stands for as many as the fold has anchors. */
#pragma once

#include "collector/analysis/passes/loop.h"

struct key_use {
    int64_t count; /* with those in folds, if any is outside them */
    size_t first;
    size_t last;
    enum call_kind kind;
    uint32_t key;
    int64_t doubts; /* runs of trials that have the key, any of which may hide a pass's own call */
};

/* The calls that are work. An index into it is a place. */
struct sequence {
    const struct timeline *timeline;
    struct place_in_sequence {
        size_t call;
        size_t folds_before;
        int64_t launches_before;
        int64_t waits_before; /* outside the folds */
        size_t next_of_key;   /* or 0 */
    } * places;               /* and one more, for the end */
    size_t count;
    struct key_use *uses;          /* the rarest first */
    const struct key_use **use_of; /* by key; NULL for one that is not used */
    size_t *in_model;              /* by key: stamps, so that neither needs clearing */
    size_t *in_lap;
    size_t stamp;
};

struct occurrence {
    size_t place;
    int64_t number; /* among all of them, with those in folds */
};

/* What a kernel is to a loop. One that the model lacks may be from its statements, or from others.
 */
enum kin { KIN_UNKNOWN, OF_MODEL, STANDS_IN, STRANGER };

struct candidate {
    struct occurrence *anchors; /* to free */
    size_t count;
    int64_t passes;
    int64_t stride; /* only every stride-th call with the key is an anchor */
    size_t model;   /* the anchor that begins a typical lap */
    int64_t launches;
    bool is_kernel;
    bool starts_alike;   /* its first lap is like the model */
    bool may_go_on;      /* a fold next to its first or last anchor has more of them */
    bool is_strict;      /* nearly every lap has the same kernels, and is more than a launch */
    bool varies;         /* its laps wait equally often, but launch different kernels */
    bool follows_a_pass; /* so does the round before its first anchor, which is one of them */
    enum kin *kin;       /* by key, to free; only the loop that is taken has it */
};

/* Where a pass begins. With a fold between it and its anchor, the place is not to be trusted. */
struct cut {
    size_t place;
    int64_t number;
    bool is_sure;
    size_t anchor;      /* its place */
    bool ends_odd_pass; /* one with no anchor */
};

/* Of the calls from this index on. */
struct sequence sequence_read(const struct timeline *timeline, size_t from);
void sequence_free(struct sequence *sequence);

/* Has no anchors if there is no loop. */
struct candidate sequence_find_anchors(struct sequence *sequence);

/* Whether it is the wait of a program that times its passes, and so waits before and after each. */
bool comes_in_pairs(const struct sequence *sequence, const struct key_use *use);

/* All the laps that a key makes, with a model. Their count is 0 if there is none. */
struct candidate sequence_laps(const struct sequence *sequence, const struct key_use *use,
                               int64_t stride);

/* Keeps the laps from the first to the last of these, which have the model between them. */
void candidate_narrow(const struct sequence *sequence, struct candidate *candidate, size_t first,
                      size_t last);

/* Whether the calls between two places launch most of the kernels of a typical lap. */
bool sequence_resembles(struct sequence *sequence, const struct candidate *loop, size_t from,
                        size_t to);

/* A round is some work, and the waits that follow it. */
size_t end_of_round(const struct sequence *sequence, size_t place);
size_t start_of_round(const struct sequence *sequence, size_t end, size_t floor);

static inline const struct call *call_at(const struct sequence *sequence, size_t place) {
    return &sequence->timeline->calls[sequence->places[place].call];
}

static inline int64_t launches_in(const struct sequence *sequence, size_t from, size_t to) {
    return sequence->places[to].launches_before - sequence->places[from].launches_before;
}

static inline int64_t launches_of_model(const struct sequence *sequence,
                                        const struct candidate *loop) {
    return launches_in(sequence, loop->anchors[loop->model].place,
                       loop->anchors[loop->model + 1].place);
}

static inline int64_t waits_in(const struct sequence *sequence, size_t from, size_t to) {
    return sequence->places[to].waits_before - sequence->places[from].waits_before;
}

static inline bool launches_are_near(int64_t launches, int64_t usual) {
    return launches * 2 >= usual && launches <= usual * 2;
}

static inline bool has_fold(const struct sequence *sequence, size_t from, size_t to) {
    return sequence->places[from].folds_before != sequence->places[to].folds_before;
}

static inline bool lap_is_kept(const struct sequence *sequence, const struct occurrence *lap) {
    return !has_fold(sequence, lap[0].place, lap[1].place);
}
