/* The interrupts that the systems' inputs arrive by, and the sleep that they end. */
#include "corpus.h"

#define SYSTICK_COUNT (*(volatile uint32_t *)0xE000E018)
#define SILENT_TIMER ((volatile uint32_t *)0x40002020)
#define NVIC_ENABLE (*(volatile uint32_t *)0xE000E100)
#define NVIC_PRIORITIES ((volatile uint8_t *)0xE000E400)

static const struct timer {
    volatile uint32_t *registers;
    uint8_t line, control, reload, count, running;
} timers[] = {
    [DEVICE_A] = {(volatile uint32_t *)0x40000000, .line = 8, .control = 0, .reload = 2, .count = 1, .running = 0x09},
    [DEVICE_B] = {(volatile uint32_t *)0x40002000, .line = 10, .control = 2, .reload = 0, .count = 1, .running = 0xE2},
};
/* The register that acknowledges an interrupt is the same in both timers. */
#define CLEAR 3

static void (*handlers[2])(void);
static bool repeats[2];
BaseType_t woken;

void device_stop(enum device device)
{
    timers[device].registers[timers[device].control] = 0;
}

static void arm(enum device device, uint32_t microseconds, bool repeat)
{
    const struct timer *timer = &timers[device];
    const uint32_t ticks = microseconds * (BOARD_HZ / 1000000) - 1;
    device_stop(device);
    repeats[device] = repeat;
    /* Both timers also take their count from this. */
    timer->registers[timer->reload] = ticks;
    timer->registers[timer->control] = timer->running;
}

void interrupt_in(enum device device, uint32_t microseconds)
{
    arm(device, microseconds, false);
}

void interrupt_every(enum device device, uint32_t microseconds)
{
    arm(device, microseconds, true);
}

/* Both devices have one priority, so they never use `woken` at the same time. */
static void handle(enum device device)
{
    if (!repeats[device]) {
        device_stop(device);
    }
    timers[device].registers[CLEAR] = 1;
    woken = pdFALSE;
    handlers[device]();
    portYIELD_FROM_ISR(woken);
}

static void TIMER0_Handler(void)
{
    handle(DEVICE_A);
}

static void DUALTIMER_Handler(void)
{
    handle(DEVICE_B);
}

/* The board's table ends with the core's own exceptions. This file is linked next, so these follow them. */
__attribute__((section(".isr_vector"), used)) static void (*const external_vectors[])(void) = {
    [8] = TIMER0_Handler,
    [10] = DUALTIMER_Handler,
};

void device_open(enum device device, void (*handler)(void))
{
    handlers[device] = handler;
    NVIC_PRIORITIES[timers[device].line] = 0x80;
    NVIC_ENABLE = 1U << timers[device].line;
}

void stop_silent_timer(void)
{
    SILENT_TIMER[2] = 0;
}

/* When QEMU skips sleep, it wakes the core only at the deadline after the one that was due. The board
 * has a silent timer expire every 4 us for that, which would take most of the emulator's time here.
 * So this has it expire each microsecond, but only from the next interrupt until the core wakes. */
void vApplicationIdleHook(void)
{
    __asm__ volatile("cpsid i" : : : "memory");
    uint32_t ticks = SYSTICK_COUNT;
    for (const struct timer *timer = timers; timer <= &timers[DEVICE_B]; timer++) {
        if (timer->registers[timer->control] != 0 && timer->registers[timer->count] < ticks) {
            ticks = timer->registers[timer->count];
        }
    }
    SILENT_TIMER[0] = ticks + BOARD_HZ / 1000000;
    SILENT_TIMER[6] = BOARD_HZ / 1000000;
    SILENT_TIMER[2] = 0xC2;
    __asm__ volatile("wfi" : : : "memory");
    stop_silent_timer();
    __asm__ volatile("cpsie i" : : : "memory");
}
