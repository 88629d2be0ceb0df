#include "corpus.h"

/* ---- Each report frees its tree, and not the text that was printed from it ---- */

TASK(json_report)
{
    for (;; vTaskDelay(between(20, 30))) {
        void *tree = pvPortMalloc(between(200, 300));
        void *text = pvPortMalloc(between(60, 100));
        TRACECORE_INSTANT_VALUE("send", (uintptr_t)text);
        work(600, 900);
        vPortFree(tree);
    }
}

SYSTEM(steady_leak)
{
    START(json_report, 2);
    start_loop("sampling", 3, 10, 200);
}

/* ---- Once the broker has gone, each publish fails and returns before it frees its packet ---- */

static void publish(void)
{
    void *packet = pvPortMalloc(between(80, 160));
    work(300, 500);
    const bool is_connected = !is_after(1300);
    if (!is_connected) {
        return;
    }
    vTaskDelay(between(1, 4));
    vPortFree(packet);
}

TASK(mqtt)
{
    for (;; vTaskDelay(15)) {
        publish();
    }
}

SYSTEM(late_leak)
{
    START(mqtt, 2);
    start_loop("sampling", 3, 10, 200);
}

/* ---- Each short-lived task ends without freeing its one block ---- */

TASK(request)
{
    void *context = pvPortMalloc(128);
    TRACECORE_INSTANT_VALUE("open", (uintptr_t)context);
    vTaskDelay(between(5, 20));
    work(800, 2000);
    vTaskDelete(NULL);
}

TASK(acceptor)
{
    for (;; vTaskDelay(between(30, 60))) {
        START(request, 2);
    }
}

SYSTEM(leak_in_each_task)
{
    START(acceptor, 3);
}

/* ---- Nothing limits the pictures that wait for a link which has slowed, so the heap runs out ---- */

static QueueHandle_t pictures;

TASK(snapshot)
{
    for (;; vTaskDelay(25)) {
        void *picture = pvPortMalloc(between(2500, 3500));
        if (picture != NULL) {
            work(1500, 2000);
            xQueueSend(pictures, &picture, FOREVER);
        }
    }
}

TASK(sender)
{
    for (void *picture;;) {
        xQueueReceive(pictures, &picture, FOREVER);
        vTaskDelay(is_after(900) ? between(100, 140) : between(10, 20));
        vPortFree(picture);
    }
}

SYSTEM(heap_exhaustion)
{
    pictures = named("pictures", xQueueCreate(64, sizeof(void *)));
    START(snapshot, 3);
    START(sender, 2);
}

/* ---- A rare message is formatted in a buffer that all but fills its task's stack ---- */

__attribute__((noinline)) static void format_alarm(void)
{
    volatile char line[936];
    for (size_t index = 0; index < sizeof line; index++) {
        line[index] = ' ';
    }
}

TASK(alarms)
{
    for (;; vTaskDelay(between(15, 25))) {
        work(200, 300);
        if (is_after(1000) && one_in(5)) {
            format_alarm();
        }
    }
}

SYSTEM(nearly_full_stack)
{
    START(alarms, 2);
    start_loop("sampling", 3, 10, 200);
}

/* ---- A command's number is not checked, so its handler's address is read from beyond any memory ---- */

static volatile uint32_t handler_table[8];

TASK(commands)
{
    for (;; vTaskDelay(between(20, 60))) {
        const uint32_t number = is_after(1400) ? 0x14000000 : between(0, 7);
        TRACECORE_INSTANT_VALUE("dispatch", handler_table[number]);
        work(200, 800);
    }
}

SYSTEM(unchecked_index)
{
    START(commands, 2);
    start_loop("sampling", 3, 10, 200);
}
