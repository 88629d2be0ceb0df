/* For QEMU's riscv64 `virt`. It is linked for address 0, and runs at the start of RAM. */
#include "tracecore.h"

struct relocation {
    uint64_t place, kind, value;
};

#pragma GCC visibility push(hidden)
extern const struct relocation relocations_start[], relocations_end[];
void run(uint64_t base);

__asm__(".section .start, \"ax\"\n"
        ".globl start\n"
        "start: auipc a0, 0\n"
        "li sp, 0x80100000\n"
        "j run\n"
        ".text");

static __attribute__((noinline)) void record(void)
{
    tracecore_start(10000000);
    for (int step = 0; step < 5; step++) {
        TRACECORE_SCOPE("step");
    }
    TRACECORE_INSTANT("attempted");
}

void run(uint64_t base)
{
    for (const struct relocation *each = relocations_start; (uintptr_t)each < (uintptr_t)relocations_end; each++) {
        if (each->kind != 0) {
            *(volatile uint64_t *)(base + each->place) = base + each->value;
        }
    }
    record();
    for (;;) {
        tracecore_heartbeat();
        __asm__ volatile("wfi");
    }
}
