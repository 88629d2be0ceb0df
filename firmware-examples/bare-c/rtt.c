/* The example `live`, in C: a 1 kHz loop whose trace goes to an RTT channel.
 * After its last period it only says, now and then, how many events it attempted. */
#include "board.h"
#include "tracecore.h"

#include <string.h>

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define PERIODS 1000
#define EVENTS_PER_PERIOD 6

/* A real program has this from SEGGER's library, and calls SEGGER_RTT_ConfigUpBuffer. */
static uint8_t buffer[2048];
struct {
    char id[16];
    int32_t up_channels, down_channels;
    const char *name;
    uint8_t *buffer;
    uint32_t size, written, read, flags;
} _SEGGER_RTT = {"", 1, 0, "tracecore", buffer, sizeof buffer, 0, 0, 0};

static volatile uint32_t ticks;

void SysTick_Handler(void)
{
    ticks++;
}

static void wait_for_tick(uint32_t period)
{
    while (ticks <= period) {
        __asm__ volatile("wfi");
    }
}

static void work(uint32_t period)
{
    TRACECORE_SPAN_BEGIN_VALUE(working, "period", period);
    TRACECORE_INSTANT("step");
    board_spend(16);
    if (period == 0) {
        TRACECORE_INSTANT("sync");
    } else {
        TRACECORE_INSTANT("step");
    }
    tracecore_span_end(working);
}

int main(void)
{
    uint32_t attempted = 0;
    strcpy(_SEGGER_RTT.id, "SEGGER RTT");
    tracecore_start(BOARD_HZ);
    SYSTICK[1] = BOARD_HZ / 1000 - 1;
    SYSTICK[0] = 7;
    for (uint32_t period = 0;; period++) {
        if (period < PERIODS) {
            tracecore_idle_begin();
            wait_for_tick(period);
            tracecore_idle_end();
            work(period);
            attempted += EVENTS_PER_PERIOD;
        } else {
            if (period % 20 == 0) {
                attempted++;
                TRACECORE_INSTANT_VALUE("attempted", attempted);
            }
            wait_for_tick(period);
        }
        while (tracecore_poll_rtt(&_SEGGER_RTT) == TRACECORE_POLL_SENT) {
        }
    }
}
