/* tracecore for C99 and C++, with GCC or Clang. docs/c.md is the guide.
 *
 * Whatever records may be called from any context, and never blocks. It masks no interrupt, except
 * for a few instructions on a core without compare-and-swap, such as a Cortex-M0.
 * Before tracecore_start it does nothing. When the ring is full, the event is dropped and counted.
 * Define TRACECORE_OFF to compile the tracepoints out. Names that end in _ are for the macros. */
#ifndef TRACECORE_H
#define TRACECORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The clock ---- */

/* Starts recording. `hz` is the clock's rate, unless a recorder in Rust has given one. */
void tracecore_start(uint64_t hz);
/* Call it on each other core, after tracecore_start and before that core records. */
void tracecore_start_core(void);
/* The clock counts at `hz` from now on. */
void tracecore_set_rate(uint64_t hz);
/* For a clock that wraps within seconds: call it from a periodic interrupt, at least twice a wrap. */
void tracecore_heartbeat(void);

/* The application defines these, for CLOCK function and for CORES above 1. They must not record. */
uint64_t tracecore_read_clock(void);
size_t tracecore_core_id(void);

/* ---- The drain: one context at a time may use it ---- */

/* Takes up to `length` bytes, and returns how many. With 0 it says that it is not ready, and with
 * TRACECORE_WRITE_FAILED that it gives up. Nothing is lost: the next call carries on at that byte. */
typedef size_t (*tracecore_writer)(void *context, const uint8_t *bytes, size_t length);
#define TRACECORE_WRITE_FAILED SIZE_MAX

/* A later release may add to these. */
enum {
    TRACECORE_POLL_IDLE = 0,    /* nothing is due */
    TRACECORE_POLL_SENT = 1,    /* a packet went out, and there may be more */
    TRACECORE_POLL_BLOCKED = 2, /* the writer is not ready */
    TRACECORE_POLL_STALLED = 3, /* the next record's writer was preempted */
    TRACECORE_POLL_FAILED = 4   /* the writer gave up, or Rust code has taken the drain */
};

/* Sends at most one packet, and never waits. */
int tracecore_poll(tracecore_writer writer, void *context);
/* Sends all that is recorded and the final counts, and waits for the writer. It returns false where
 * tracecore_poll would fail, and the run is not closed then. */
bool tracecore_flush(tracecore_writer writer, void *context);

/* ---- Tracepoints: each name is a string literal, and each value an integer ---- */

typedef const struct tracecore_site_ *tracecore_span;

/* Declares the variable `span`, and begins a span that tracecore_span_end(span) ends. */
#define TRACECORE_SPAN_BEGIN(span, name) \
    TRACECORE_SITE_(span##_site_, 0, name, ""); \
    tracecore_span span = tracecore_begin_(&span##_site_.head)
#define TRACECORE_SPAN_BEGIN_VALUE(span, name, value) \
    TRACECORE_SITE_(span##_site_, 0, name, #value); \
    tracecore_span span = tracecore_begin_value_(&span##_site_.head, (value))

/* A span that ends with the enclosing block. */
#define TRACECORE_SCOPE(name) TRACECORE_SCOPE_AT_(__LINE__, name)

#define TRACECORE_INSTANT(name) \
    do { TRACECORE_SITE_(site_, 1, name, ""); tracecore_instant_(&site_.head); } while (0)
#define TRACECORE_INSTANT_VALUE(name, value) \
    do { TRACECORE_SITE_(site_, 1, name, #value); tracecore_instant_value_(&site_.head, (value)); } while (0)
#define TRACECORE_COUNTER(name, value) \
    do { TRACECORE_SITE_(site_, 2, name, "value"); tracecore_counter_(&site_.head, (value)); } while (0)
#define TRACECORE_COUNTER_FLOAT(name, value) \
    do { TRACECORE_SITE_(site_, 2, name, "value"); tracecore_counter_float_(&site_.head, (value)); } while (0)

static inline void tracecore_span_end(tracecore_span span);
/* Switches these tracepoints, and Rust's of the default domain, on or off. */
void tracecore_enable(bool enabled);

/* ---- Interrupts and sleep ---- */

/* Cortex-M only: trace the NMI, SysTick and every external interrupt, or only those with these
 * CMSIS numbers. False if the core cannot move its vector table. */
bool tracecore_trace_all_interrupts(void);
bool tracecore_trace_interrupts(const int16_t *numbers, size_t count);

void tracecore_interrupt_enter(uint16_t number);
void tracecore_interrupt_exit(void);
void tracecore_idle_begin(void);
void tracecore_idle_end(void);

/* ---- Schedulers: an id is any number, such as an address. Each core starts in task 0, "main" ---- */

enum {
    TRACECORE_WAIT_EVENT = 0,   /* of `object`, unless that is 0 */
    TRACECORE_WAIT_DELAY = 1,
    TRACECORE_WAIT_RECEIVE = 2, /* for an item in the queue `object` */
    TRACECORE_WAIT_SEND = 3,    /* for room in it */
    TRACECORE_WAIT_MUTEX = 4
};

/* The first takes effect once the running handlers have ended. The second is for a kernel that
 * switches inside its trap: those handlers stay with the task that leaves. */
void tracecore_task_switch(uintptr_t task);
void tracecore_task_switch_now(uintptr_t task);
void tracecore_task_ready(uintptr_t task);
/* The running task blocks, until it is next ready. */
void tracecore_task_wait(int reason, uintptr_t object);
void tracecore_task_suspend(uintptr_t task);
void tracecore_task_end(uintptr_t task);
/* The task's own priority, which also ends any that it inherited. */
void tracecore_task_priority(uintptr_t task, uint8_t priority);
void tracecore_task_inherit(uintptr_t task, uint8_t priority);
/* `level` is how many items the queue then holds. */
void tracecore_queue_send(uintptr_t queue, uint32_t level);
void tracecore_queue_receive(uintptr_t queue, uint32_t level);
void tracecore_mutex_lock(uintptr_t mutex);
void tracecore_mutex_unlock(uintptr_t mutex);

/* Each keeps up to 27 bytes of `name`. */
void tracecore_name_task(uintptr_t task, const char *name);
void tracecore_name_object(uintptr_t object, const char *name);
void tracecore_name_interrupt(uint16_t number, const char *name);

/* ---- For the macros ---- */

/* The preprocessor cannot hash a text, so a C site's text lies in the table of sites itself. */
struct tracecore_site_ {
    uint16_t mark;
    uint16_t kind;
    uint32_t line;
};

#ifdef __FILE_NAME__
#define TRACECORE_TEXT_(name, label) name "\0" label "\0" __FILE_NAME__
#else
#define TRACECORE_TEXT_(name, label) name "\0" label "\0" __FILE__
#endif

#define TRACECORE_SCOPE_AT_(line, name) TRACECORE_SCOPE_AS_(line, name)
#define TRACECORE_SCOPE_AS_(line, name) \
    TRACECORE_SITE_(site_##line##_, 0, name, ""); \
    __attribute__((cleanup(tracecore_leave_), unused)) tracecore_span span_##line##_ = \
        tracecore_begin_(&site_##line##_.head)

extern volatile bool tracecore_disabled_;
/* `tag` is a site's address, plus 1 for an end. */
void tracecore_edge_(uintptr_t tag);
tracecore_span tracecore_begin_value_(const struct tracecore_site_ *site, int64_t value);
void tracecore_instant_(const struct tracecore_site_ *site);
void tracecore_instant_value_(const struct tracecore_site_ *site, int64_t value);
void tracecore_counter_(const struct tracecore_site_ *site, int64_t value);
void tracecore_counter_float_(const struct tracecore_site_ *site, float value);

static inline tracecore_span tracecore_begin_(const struct tracecore_site_ *site)
{
    if (tracecore_disabled_) {
        return NULL;
    }
    tracecore_edge_((uintptr_t)site);
    return site;
}

static inline void tracecore_span_end(tracecore_span span)
{
    if (span != NULL) {
        tracecore_edge_((uintptr_t)span + 1);
    }
}

#ifdef TRACECORE_OFF
#define TRACECORE_PLACE_ __attribute__((unused))
#define tracecore_begin_(site) ((tracecore_span)0)
#define tracecore_begin_value_(site, value) ((void)sizeof((value) + 0), (tracecore_span)0)
#define tracecore_span_end(span) ((void)(span))
#define tracecore_instant_(site) ((void)0)
#define tracecore_instant_value_(site, value) ((void)sizeof((value) + 0))
#define tracecore_counter_(site, value) ((void)sizeof((value) + 0))
#define tracecore_counter_float_(site, value) ((void)sizeof((value) + 0))
#else
#define TRACECORE_PLACE_ __attribute__((section("tracecore_sites"), used, aligned(4)))
#endif

#define TRACECORE_SITE_(variable, kind, name, label) \
    TRACECORE_PLACE_ static const struct { \
        struct tracecore_site_ head; \
        char text[sizeof TRACECORE_TEXT_(name, label)]; \
    } variable = {{0x4374, kind, __LINE__}, TRACECORE_TEXT_(name, label)}

static inline void tracecore_leave_(const tracecore_span *span)
{
    tracecore_span_end(*span);
}

#ifdef __cplusplus
}
#endif

#endif
