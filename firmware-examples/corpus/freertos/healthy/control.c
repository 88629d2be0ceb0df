#include "corpus.h"

/* ---- A flight controller: a fast loop that the gyro paces, and slower ones that share its state ---- */

static TaskHandle_t rate_task;
static SemaphoreHandle_t attitude;

static void gyro_ready(void)
{
    vTaskNotifyGiveFromISR(rate_task, &woken);
}

TASK(rate_loop)
{
    for (interrupt_every(DEVICE_A, 4000);;) {
        ulTaskNotifyTake(pdTRUE, FOREVER);
        TRACECORE_CYCLE(4000000);
        work(500, 600);
        xSemaphoreTake(attitude, FOREVER);
        work(20, 30);
        xSemaphoreGive(attitude);
    }
}

TASK(navigation)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 25)) {
        work(2000, 4000);
        xSemaphoreTake(attitude, FOREVER);
        work(100, 200);
        xSemaphoreGive(attitude);
    }
}

SYSTEM(flight_controller)
{
    attitude = named("attitude", xSemaphoreCreateMutex());
    device_open(DEVICE_A, gyro_ready);
    rate_task = START(rate_loop, 5);
    START(navigation, 3);
    start_loop("battery", 1, 200, 300);
}

/* ---- A motor that its operator switches off, on, and off again for the rest of the run ---- */

#define MOTOR_ON 1U
static EventGroupHandle_t switches;

static void encoder_edge(void)
{
    work(4, 6);
}

TASK(speed_loop)
{
    for (;;) {
        xEventGroupWaitBits(switches, MOTOR_ON, pdFALSE, pdTRUE, FOREVER);
        interrupt_every(DEVICE_A, between(1900, 2100));
        for (TickType_t due = xTaskGetTickCount(); xEventGroupGetBits(switches) & MOTOR_ON; xTaskDelayUntil(&due, 5)) {
            TRACECORE_SCOPE("pid");
            work(300, 380);
        }
        device_stop(DEVICE_A);
    }
}

TASK(panel)
{
    for (;;) {
        xEventGroupSetBits(switches, MOTOR_ON);
        vTaskDelay(between(500, 600));
        xEventGroupClearBits(switches, MOTOR_ON);
        vTaskDelay(is_after(1000) ? 5000 : between(250, 350));
    }
}

SYSTEM(motor_on_off)
{
    switches = xEventGroupCreate();
    tracecore_name_object((uintptr_t)switches, "switches");
    device_open(DEVICE_A, encoder_edge);
    START(speed_loop, 4);
    START(panel, 2);
    start_loop("status_led", 1, 100, 30);
}

/* ---- A PLC whose scan takes most of the core, and always ends in time ---- */

TASK(scan)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 20)) {
        TRACECORE_SPAN_BEGIN(inputs, "read inputs");
        work(900, 1000);
        tracecore_span_end(inputs);
        TRACECORE_SCOPE("ladder");
        work(11000, 13500);
    }
}

SYSTEM(busy_plc)
{
    start_loop("fieldbus", 5, 10, 700);
    START(scan, 3);
    start_loop("diagnostics", 1, 250, 8000);
}

/* ---- A pump whose emergency stop is never pressed, and whose dosing ends when the batch is done ---- */

static SemaphoreHandle_t stop_pressed;

TASK(emergency_stop)
{
    for (;;) {
        xSemaphoreTake(stop_pressed, FOREVER);
        work(50, 60);
    }
}

TASK(dosing)
{
    TickType_t due = xTaskGetTickCount();
    for (uint32_t strokes = between(110, 120); strokes > 0; strokes--) {
        work(400, 500);
        xTaskDelayUntil(&due, 10);
    }
    vTaskSuspend(NULL);
}

SYSTEM(batch_pump)
{
    stop_pressed = named("stop_pressed", xSemaphoreCreateBinary());
    START(emergency_stop, 5);
    START(dosing, 3);
    start_loop("pressure", 4, 20, 250);
}
