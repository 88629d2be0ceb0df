/* The second stage, in supervisor mode, on CLOCK sbi. It has the timebase from the stage before. */
#include "stages.h"

ENTRY("csrr a0, time");
__asm__(".pushsection .payload, \"ax\"\n.incbin \"payload.bin\"\n.popsection");

__attribute__((aligned(4))) static void on_trap(void)
{
    finish(2);
}

void stage_main(uint64_t stamp)
{
    /* Finding out whether `cycle` is allowed must leave all of these as they are. */
    uintptr_t status = READ_CSR(sstatus) | 2;
    WRITE_CSR(stvec, on_trap);
    WRITE_CSR(sepc, 0x1230);
    WRITE_CSR(scause, 5);
    WRITE_CSR(stval, 0x4560);
    WRITE_CSR(sstatus, status);
    int outcome = tracecore_boot_resume(RINGS);
    if (outcome != TRACECORE_RESUMED) {
        finish(10 + outcome);
    }
    if (READ_CSR(stvec) != (uintptr_t)on_trap || READ_CSR(sepc) != 0x1230 || READ_CSR(scause) != 5 ||
        READ_CSR(stval) != 0x4560 || READ_CSR(sstatus) != status) {
        finish(4);
    }
    tracecore_stage_since("loader", stamp);

    uint32_t before = TRAPS;
    for (int event = 0; event < 100; event++) {
        TRACECORE_INSTANT("event");
    }
    TRACECORE_COUNTER("traps in 100 events", TRAPS - before);
    {
        TRACECORE_SCOPE("2,000,000 instructions");
        spend(2000000);
    }
    /* The trace must agree with what `time` itself says of this stage. */
    TRACECORE_COUNTER("loader began", (uint32_t)stamp);
    TRACECORE_COUNTER("loader ends", (uint32_t)READ_CSR(time));
    tracecore_boot_hand_off();
    ((void (*)(void))PAYLOAD)();
}
