/* Calls the hooks in which ESP-IDF's FreeRTOS differs, in the order in which its kernel was seen to.
 * The hooks expand inside that kernel, so this has the private names that they use. */
#include "board.h"
#include "tracecore_freertos.h"

typedef unsigned long UBaseType_t;
typedef uint32_t TickType_t;
typedef struct Item {
    TickType_t due;
    void *task;
    const struct Item *next;
} ListItem_t;
typedef struct {
    void *uxQueueType;
    UBaseType_t uxMessagesWaiting, uxLength;
    struct {
        struct {
            void *xMutexHolder;
        } xSemaphore;
    } u;
    const ListItem_t *xTasksWaitingToSend, *xTasksWaitingToReceive;
} Queue;

#define queueQUEUE_IS_MUTEX NULL
#define taskSCHEDULER_SUSPENDED 1
#define xTaskGetSchedulerState() uxSchedulerSuspended[0]
#define xTaskGetCurrentTaskHandle() (&sampler)
#define listLIST_IS_EMPTY(list) (*(list) == NULL)
#define listGET_HEAD_ENTRY(list) (*(list))
#define listGET_OWNER_OF_HEAD_ENTRY(list) (*(list))->task
#define listGET_END_MARKER(list) NULL
#define listIS_CONTAINED_WITHIN(list, item) true
#define listGET_LIST_ITEM_VALUE(item) (item)->due
#define listGET_LIST_ITEM_OWNER(item) (item)->task
#define listGET_NEXT(item) (item)->next

/* One for each core. As an address it is never 0, so a hook that takes it for a number wakes tasks early. */
static volatile UBaseType_t uxSchedulerSuspended[2];
static char sampler, sleeper;
static const ListItem_t delayed = {1, &sleeper, NULL}, *delayed_list = &delayed, **pxDelayedTaskList = &delayed_list;
static TickType_t xPendedTicks;

int main(void)
{
    static Queue bus = {queueQUEUE_IS_MUTEX, 1, 1, {{NULL}}, NULL, NULL}, ready = {&ready, 0, 1, {{NULL}}, NULL, NULL};
    tracecore_start(BOARD_HZ);
    tracecore_name_task((uintptr_t)&sleeper, "sleeper");
    traceQUEUE_REGISTRY_ADD(&bus, "bus");
    traceQUEUE_REGISTRY_ADD(&ready, "ready");
    tracecore_task_switch((uintptr_t)&sampler);

    traceQUEUE_SEMAPHORE_RECEIVE(&bus);
    bus.u.xSemaphore.xMutexHolder = &sampler;
    traceQUEUE_SEND(&bus);

    traceQUEUE_GIVE_FROM_ISR(&ready);
    ready.uxMessagesWaiting = 1;
    traceQUEUE_GIVE_FROM_ISR_FAILED(&ready);
    traceQUEUE_SEMAPHORE_RECEIVE(&ready);

    /* While the scheduler runs, the kernel itself tells of these wake-ups, by another hook. */
    traceTASK_INCREMENT_TICK(0);
    traceTASK_RESUME_FROM_ISR(&sleeper);
    TRACECORE_INSTANT("suspended");
    uxSchedulerSuspended[0] = 1;
    traceTASK_INCREMENT_TICK(0);
    tracecore_flush(uart_write, NULL);
    return 0;
}
