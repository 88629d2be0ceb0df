/* Sets VTOR after `trace_all`, as ThreadX's start-up does. */
#include "board.h"
#include "tracecore.h"

int main(void)
{
    tracecore_start(BOARD_HZ);
    tracecore_trace_all_interrupts();
    *(volatile uint32_t *)0xE000ED08 = 0;
    for (int step = 0; step < 200; step++) {
        TRACECORE_SCOPE("step");
    }
    tracecore_flush(uart_write, NULL);
    return 0;
}
