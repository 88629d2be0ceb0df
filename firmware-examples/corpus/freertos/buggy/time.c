#include "corpus.h"

/* ---- A driver polls from its start for a link that never comes up ---- */

static volatile bool is_link_up;

TASK(ethernet_init)
{
    while (!is_link_up) {
        work(20, 20);
    }
    vTaskDelete(NULL);
}

SYSTEM(spin_from_start)
{
    START(ethernet_init, 3);
    start_loop("control", 4, 10, 500);
}

/* ---- A packet has an option of length 0, and the parser never gets past it ---- */

TASK(dhcp)
{
    for (;; vTaskDelay(between(20, 50))) {
        TRACECORE_SCOPE("parse options");
        const bool is_malformed = is_after(1200);
        for (volatile uint32_t offset = 0; offset < 64; offset += is_malformed ? 0 : between(4, 12)) {
            work(30, 50);
        }
    }
}

SYSTEM(endless_parse)
{
    START(dhcp, 3);
    start_loop("control", 4, 10, 500);
    start_loop("blink", 1, 100, 20);
}

/* ---- At a higher resolution an encoder always has a frame waiting, and a lesser task never runs again ---- */

static QueueHandle_t frames;

static void frame_captured(void)
{
    const uint32_t frame = 0;
    xQueueOverwriteFromISR(frames, &frame, &woken);
}

TASK(encoder)
{
    interrupt_every(DEVICE_A, 20000);
    for (uint32_t frame;;) {
        xQueueReceive(frames, &frame, FOREVER);
        TRACECORE_SCOPE("encode");
        const uint32_t scale = is_after(900) ? 3 : 1;
        work(7000 * scale, 9000 * scale);
    }
}

TASK(housekeeping)
{
    for (;; vTaskDelay(25)) {
        work(300, 500);
    }
}

SYSTEM(starved_housekeeping)
{
    frames = named("frames", xQueueCreate(1, sizeof(uint32_t)));
    device_open(DEVICE_A, frame_captured);
    START(encoder, 3);
    START(housekeeping, 1);
}

/* ---- A control loop now and then prints a warning through a UART that it polls, and overruns its period ---- */

TASK(balance)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 5)) {
        work(1200, 1500);
        if (is_after(600) && one_in(30)) {
            work(6000, 8000);
        }
    }
}

SYSTEM(printing_in_the_loop)
{
    START(balance, 4);
    start_loop("remote", 2, 50, 300);
}

/* ---- A display task was given a higher priority than the loop that it delays ---- */

SYSTEM(wrong_priorities)
{
    start_loop("screen", 4, 100, 18000);
    start_loop("servo", 3, 5, 600);
}

/* ---- A sensor's cable comes loose, and its floating line interrupts twenty thousand times a second ---- */

static void pulse_counted(void)
{
    work(22, 26);
    if (is_after(1600)) {
        interrupt_in(DEVICE_A, between(10, 20));
    } else {
        interrupt_in(DEVICE_A, between(8000, 12000));
    }
}

TASK(totaliser)
{
    for (interrupt_in(DEVICE_A, 10000);; vTaskDelay(50)) {
        work(400, 600);
    }
}

SYSTEM(floating_input)
{
    device_open(DEVICE_A, pulse_counted);
    START(totaliser, 2);
}
