/* The first stage, in machine mode, on mtime. It stays behind to emulate `time`, as an SBI does on a core without it. */
#include "machine.h"

#ifdef ON_MCYCLE
ENTRY("csrr a0, mcycle");
#else
ENTRY("li a0, 0x200BFF8\nld a0, (a0)");
#endif

void on_trap(uint64_t *registers)
{
    if (emulate_time(registers, READ_CSR(mtval))) {
        TRAPS++;
        WRITE_CSR(mepc, READ_CSR(mepc) + 4);
    } else {
        pass_to_supervisor();
    }
}

void stage_main(uint64_t stamp)
{
    tracecore_boot_begin(RINGS, 10000000);
    tracecore_stage_since("monitor", stamp);
    spend(1000000);
    tracecore_boot_hand_off();
    enter_loader();
}
