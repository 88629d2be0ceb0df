#include "corpus.h"

/* ---- A command shell, whose input comes in bursts with long silences between them ---- */

static StreamBufferHandle_t typed;

static void byte_received(void)
{
    static uint32_t left_in_line = 12, left_in_burst = 3;
    const char byte = --left_in_line == 0 ? '\n' : 'a';
    xStreamBufferSendFromISR(typed, &byte, 1, &woken);
    if (byte != '\n') {
        interrupt_in(DEVICE_A, 1040);
        return;
    }
    left_in_line = between(6, 24);
    if (--left_in_burst > 0) {
        interrupt_in(DEVICE_A, between(5000, 20000));
        return;
    }
    left_in_burst = between(3, 5);
    interrupt_in(DEVICE_A, between(600000, 1000000));
}

TASK(shell)
{
    interrupt_in(DEVICE_A, between(50000, 150000));
    for (char byte;;) {
        xStreamBufferReceive(typed, &byte, 1, FOREVER);
        work(15, 25);
        if (byte == '\n') {
            TRACECORE_SCOPE("command");
            work(300, 4000);
        }
    }
}

SYSTEM(uart_shell)
{
    typed = xStreamBufferCreate(64, 1);
    tracecore_name_object((uintptr_t)typed, "typed");
    device_open(DEVICE_A, byte_received);
    START(shell, 2);
    start_loop("blink", 1, 250, 20);
}

/* ---- A network client on a lossy link, which waits twice as long before each retry ---- */

static QueueHandle_t outbox;
static SemaphoreHandle_t acknowledged;

static void answer_received(void)
{
    xSemaphoreGiveFromISR(acknowledged, &woken);
}

static bool transmit(void)
{
    const bool is_out_of_range = is_after(900) && !is_after(1150);
    work(400, 700);
    if (!is_out_of_range && !one_in(8)) {
        interrupt_in(DEVICE_A, between(3000, 12000));
    }
    return xSemaphoreTake(acknowledged, 20);
}

TASK(client)
{
    for (uint32_t message;;) {
        xQueueReceive(outbox, &message, FOREVER);
        TRACECORE_SCOPE("deliver");
        for (TickType_t pause = 10; !transmit(); pause *= 2) {
            vTaskDelay(pause + between(0, 5));
        }
    }
}

TASK(reporter)
{
    for (uint32_t message = 0;; message++) {
        work(200, 300);
        xQueueSend(outbox, &message, FOREVER);
        vTaskDelay(60);
    }
}

SYSTEM(network_retries)
{
    outbox = named("outbox", xQueueCreate(16, sizeof(uint32_t)));
    acknowledged = named("acknowledged", xSemaphoreCreateBinary());
    device_open(DEVICE_A, answer_received);
    START(client, 3);
    START(reporter, 2);
}

/* ---- Telemetry offers more than its slow link can carry, and drops the rest on purpose ---- */

static QueueHandle_t telemetry;

TASK(estimator)
{
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 10)) {
        work(600, 800);
        xQueueSend(telemetry, &due, 0);
    }
}

TASK(downlink)
{
    for (TickType_t stamp;;) {
        xQueueReceive(telemetry, &stamp, FOREVER);
        work(100, 200);
        vTaskDelay(between(12, 22));
    }
}

SYSTEM(lossy_telemetry)
{
    telemetry = named("telemetry", xQueueCreate(4, sizeof(TickType_t)));
    START(estimator, 4);
    START(downlink, 1);
}

/* ---- Received frames take their buffers from a pool, which is a queue of free blocks ---- */

static QueueHandle_t free_blocks, frames;

static void frame_received(void)
{
    uint32_t block;
    if (xQueueReceiveFromISR(free_blocks, &block, &woken)) {
        xQueueSendFromISR(frames, &block, &woken);
    }
    interrupt_in(DEVICE_A, one_in(3) ? between(500, 900) : between(4000, 20000));
}

TASK(ip_stack)
{
    interrupt_in(DEVICE_A, 1000);
    for (uint32_t block;;) {
        xQueueReceive(frames, &block, FOREVER);
        TRACECORE_SCOPE("handle frame");
        work(300, 1400);
        xQueueSend(free_blocks, &block, 0);
    }
}

SYSTEM(buffer_pool)
{
    free_blocks = named("free_blocks", xQueueCreate(8, sizeof(uint32_t)));
    frames = named("frames", xQueueCreate(8, sizeof(uint32_t)));
    for (uint32_t block = 0; block < 8; block++) {
        xQueueSend(free_blocks, &block, 0);
    }
    device_open(DEVICE_A, frame_received);
    START(ip_stack, 4);
    start_loop("link_monitor", 1, 100, 80);
}

/* ---- A gateway waits on two buses at once, through a queue set ---- */

static QueueHandle_t can_frames, lin_frames;
static QueueSetHandle_t buses;

static void can_received(void)
{
    const uint32_t frame = 0;
    xQueueSendFromISR(can_frames, &frame, &woken);
    interrupt_in(DEVICE_A, between(2000, 14000));
}

static void lin_received(void)
{
    const uint32_t frame = 0;
    xQueueSendFromISR(lin_frames, &frame, &woken);
}

TASK(router)
{
    interrupt_in(DEVICE_A, 3000);
    interrupt_every(DEVICE_B, 50000);
    for (uint32_t frame;;) {
        xQueueReceive(xQueueSelectFromSet(buses, FOREVER), &frame, 0);
        work(120, 400);
    }
}

SYSTEM(bus_gateway)
{
    can_frames = named("can_frames", xQueueCreate(8, sizeof(uint32_t)));
    lin_frames = named("lin_frames", xQueueCreate(2, sizeof(uint32_t)));
    buses = named("buses", xQueueCreateSet(10));
    xQueueAddToSet(can_frames, buses);
    xQueueAddToSet(lin_frames, buses);
    device_open(DEVICE_A, can_received);
    device_open(DEVICE_B, lin_received);
    START(router, 4);
}
