#include "corpus.h"

/* ---- A self-test keeps the core at the start, and the other tasks wait until it has passed ---- */

#define PASSED 1U
static EventGroupHandle_t readiness;

TASK(self_test)
{
    TRACECORE_SPAN_BEGIN(memory, "test memory");
    work(280000, 300000);
    tracecore_span_end(memory);
    for (uint32_t relay = 0; relay < 8; relay++) {
        work(200, 300);
        vTaskDelay(between(9, 11));
    }
    xEventGroupSetBits(readiness, PASSED);
    vTaskDelete(NULL);
}

TASK(run_when_ready)
{
    xEventGroupWaitBits(readiness, PASSED, pdFALSE, pdTRUE, FOREVER);
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, (uintptr_t)argument)) {
        work(500, 700);
    }
}

SYSTEM(power_on_test)
{
    readiness = xEventGroupCreate();
    tracecore_name_object((uintptr_t)readiness, "readiness");
    START(self_test, 5);
    start_task(run_when_ready, "regulator", 4, (void *)10);
    start_task(run_when_ready, "front_panel", 2, (void *)50);
}

/* ---- A supervisor feeds the watchdog each time that all three tasks have checked in ---- */

static EventGroupHandle_t alive;

TASK(check_in)
{
    for (const uintptr_t bit = (uintptr_t)argument;;) {
        work(300, 1200);
        xEventGroupSetBits(alive, bit);
        vTaskDelay(bit * between(12, 18));
    }
}

TASK(supervisor)
{
    for (;;) {
        if ((xEventGroupWaitBits(alive, 7, pdTRUE, pdTRUE, 500) & 7) == 7) {
            TRACECORE_INSTANT("feed watchdog");
        }
        vTaskDelay(100);
    }
}

SYSTEM(watchdog_supervisor)
{
    alive = xEventGroupCreate();
    tracecore_name_object((uintptr_t)alive, "alive");
    START(supervisor, 5);
    start_task(check_in, "valves", 4, (void *)1);
    start_task(check_in, "comms", 3, (void *)2);
    start_task(check_in, "history", 2, (void *)4);
}

/* ---- Software timers do all the work: a button that bounces, a backlight and a blinking light ---- */

static TimerHandle_t debounce, backlight;

static void button_edge(void)
{
    static uint32_t edges;
    xTimerResetFromISR(debounce, &woken);
    interrupt_in(DEVICE_A, ++edges % 5 == 0 ? between(120000, 450000) : between(200, 900));
}

CALLBACK(accept_press)
{
    work(150, 250);
    xTimerReset(backlight, 0);
}

CALLBACK(toggle_pin)
{
    work(15, 25);
}

CALLBACK(poll_temperature)
{
    work(250, 350);
}

SYSTEM(software_timers)
{
    debounce = xTimerCreate("debounce", 20, pdFALSE, NULL, accept_press);
    backlight = xTimerCreate("backlight", 150, pdFALSE, NULL, toggle_pin);
    start_timer("blink", 125, toggle_pin);
    start_timer("temperature", 40, poll_temperature);
    device_open(DEVICE_A, button_edge);
    interrupt_in(DEVICE_A, between(100000, 200000));
}

/* ---- A task of the lowest priority computes for ever with whatever time the others leave ---- */

TASK(cruncher)
{
    for (;;) {
        TRACECORE_SCOPE("refine map");
        work(20000, 30000);
    }
}

SYSTEM(background_cruncher)
{
    START(cruncher, 1);
    start_loop("wheels", 4, 10, 800);
    start_loop("lidar", 3, 50, 4000);
}

/* ---- A task checks the flash for ever at the idle task's priority, with no tracepoint and no sleep ---- */

TASK(flash_check)
{
    for (;;) {
        work(900, 1100);
    }
}

SYSTEM(background_checksum)
{
    START(flash_check, 0);
    start_loop("burner", 4, 20, 1200);
}

/* ---- Three stages of an inspection meet at a barrier for each part on the belt ---- */

static EventGroupHandle_t barrier;

TASK(inspect)
{
    for (;;) {
        work(1000, 4000);
        vTaskDelay(between(5, 30));
        xEventGroupSync(barrier, (uintptr_t)argument, 7, FOREVER);
    }
}

SYSTEM(barrier_stages)
{
    barrier = xEventGroupCreate();
    tracecore_name_object((uintptr_t)barrier, "barrier");
    start_task(inspect, "camera", 4, (void *)1);
    start_task(inspect, "scale", 3, (void *)2);
    start_task(inspect, "belt", 2, (void *)4);
}
