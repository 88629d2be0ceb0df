/* Gives barectf a clock, a critical section, and packets that it fills in place. */
#include "board.h"
/* The generated tracer, in this unit so that it can be inlined. */
#include "barectf.c"

/* A header and 200 edges, so that the workloads leave no packet half empty. */
#define PACKET_BYTES (4 + 200 * 5)

static struct barectf_main_ctx context;
static uint8_t trace[TRACE_BYTES];
static uint32_t closed_bytes;

static uint32_t now(void *unused) {
    (void)unused;
    return board_now();
}

static int is_full(void *unused) {
    (void)unused;
    return closed_bytes + PACKET_BYTES > TRACE_BYTES;
}

static void open_packet(void *data) { barectf_main_open_packet(data); }

static void close_packet(void *data) {
    barectf_main_close_packet(data);
    closed_bytes += PACKET_BYTES;
    barectf_packet_set_buf(data, trace + closed_bytes, PACKET_BYTES);
}

void platform_start(void) {
    const struct barectf_platform_callbacks callbacks = {
        .timer_clock_get_value = now,
        .is_backend_full = is_full,
        .open_packet = open_packet,
        .close_packet = close_packet,
    };
    barectf_init(&context, trace, PACKET_BYTES, callbacks, &context);
    open_packet(&context);
}

/* Defines platform_EVENT, which passes the context and its own parameters to barectf's function for that event. */
#define RECORDER(event, parameters, ...)                         \
    INLINE_ALL void platform_##event parameters {                \
        uint32_t before = board_mask();                          \
        barectf_main_trace_##event(__VA_ARGS__);                 \
        board_unmask(before);                                    \
    }

RECORDER(begin, (void), &context)
RECORDER(end, (void), &context)
RECORDER(value, (uint32_t value), &context, value)
RECORDER(interrupt_enter, (uint16_t number), &context, number)
RECORDER(interrupt_exit, (void), &context)
RECORDER(ready, (uintptr_t task), &context, task)
RECORDER(switch, (uintptr_t task), &context, task)
RECORDER(receive, (uintptr_t queue, uint32_t level), &context, queue, level)
RECORDER(wait, (uintptr_t queue), &context, queue)
RECORDER(idle, (void), &context)

const uint8_t *platform_finish(uint32_t *length) {
    if (barectf_packet_is_open(&context)) {
        close_packet(&context);
    }
    *length = closed_bytes;
    return trace;
}
