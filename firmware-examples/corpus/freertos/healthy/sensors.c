#include "corpus.h"

/* ---- Samples go from an interrupt through a filter to a publisher, by queues ---- */

static QueueHandle_t raw, filtered;

static void conversion_done(void)
{
    const uint32_t sample = between(0, 4095);
    xQueueSendFromISR(raw, &sample, &woken);
}

TASK(filter)
{
    interrupt_every(DEVICE_A, 5000);
    for (uint32_t sample, count = 1;; count++) {
        xQueueReceive(raw, &sample, FOREVER);
        work(150, 220);
        if (count % 8 == 0) {
            xQueueSend(filtered, &sample, FOREVER);
        }
    }
}

TASK(publisher)
{
    for (uint32_t value;;) {
        xQueueReceive(filtered, &value, FOREVER);
        TRACECORE_SCOPE("publish");
        work(1500, 3000);
        vTaskDelay(between(2, 12));
    }
}

SYSTEM(sensor_pipeline)
{
    raw = named("raw", xQueueCreate(8, sizeof(uint32_t)));
    filtered = named("filtered", xQueueCreate(4, sizeof(uint32_t)));
    device_open(DEVICE_A, conversion_done);
    START(filter, 4);
    START(publisher, 2);
}

/* ---- Audio in a DMA double buffer, with an effect that costs more while someone speaks ---- */

static TaskHandle_t audio_task;

static void half_complete(void)
{
    static uint32_t half;
    xTaskNotifyFromISR(audio_task, 1U << (half++ & 1), eSetBits, &woken);
}

TASK(audio)
{
    interrupt_every(DEVICE_A, 8000);
    for (bool is_speech = false;; is_speech ^= one_in(25)) {
        xTaskNotifyWait(0, UINT32_MAX, NULL, FOREVER);
        TRACECORE_CYCLE(8000000);
        work(1400, 1500);
        if (is_speech) {
            TRACECORE_SCOPE("cancel echo");
            work(2800, 3200);
        }
    }
}

SYSTEM(dma_audio)
{
    device_open(DEVICE_A, half_complete);
    audio_task = START(audio, 5);
    start_loop("volume_knob", 2, 50, 120);
}

/* ---- Three sensors share an I2C bus, which each holds while it waits for its transfer ---- */

static SemaphoreHandle_t i2c, transfer_done;

static void transfer_complete(void)
{
    xSemaphoreGiveFromISR(transfer_done, &woken);
}

TASK(read_sensor)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, (uintptr_t)argument)) {
        xSemaphoreTake(i2c, FOREVER);
        interrupt_in(DEVICE_A, between(600, 1800));
        xSemaphoreTake(transfer_done, 10);
        xSemaphoreGive(i2c);
        work(200, 400);
    }
}

SYSTEM(shared_i2c)
{
    i2c = named("i2c", xSemaphoreCreateMutex());
    transfer_done = named("transfer_done", xSemaphoreCreateBinary());
    device_open(DEVICE_A, transfer_complete);
    start_task(read_sensor, "accelerometer", 4, (void *)10);
    start_task(read_sensor, "compass", 3, (void *)33);
    start_task(read_sensor, "barometer", 2, (void *)97);
}

/* ---- A vibration monitor samples at 10 kHz for a tenth of a second, and then analyses the burst ---- */

static TaskHandle_t monitor_task;
static volatile uint32_t samples_wanted;

static void take_sample(void)
{
    work(5, 7);
    if (--samples_wanted == 0) {
        device_stop(DEVICE_A);
        vTaskNotifyGiveFromISR(monitor_task, &woken);
    }
}

TASK(monitor)
{
    for (;;) {
        vTaskDelay(between(650, 750));
        samples_wanted = 1024;
        interrupt_every(DEVICE_A, 100);
        ulTaskNotifyTake(pdTRUE, FOREVER);
        TRACECORE_SCOPE("spectrum");
        work(40000, 44000);
    }
}

SYSTEM(burst_sampling)
{
    device_open(DEVICE_A, take_sample);
    monitor_task = START(monitor, 2);
    start_loop("modbus", 3, 20, 200);
}

/* ---- A tracker that samples ten times as slowly, and turns its display off, once it lies still ---- */

static TaskHandle_t display_task;

TASK(display)
{
    for (;;) {
        work(2500, 3500);
        vTaskDelay(30);
    }
}

TASK(motion)
{
    const TickType_t still_from = between(800, 900);
    TickType_t due = xTaskGetTickCount();
    for (; !is_after(still_from); xTaskDelayUntil(&due, 10)) {
        work(300, 400);
    }
    vTaskSuspend(display_task);
    for (;; xTaskDelayUntil(&due, 100)) {
        work(300, 400);
    }
}

SYSTEM(low_power_mode)
{
    display_task = START(display, 2);
    START(motion, 3);
}
