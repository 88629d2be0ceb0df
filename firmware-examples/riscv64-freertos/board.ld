/* An ordinary script: it says nothing of tracing. QEMU loads it all into RAM that starts as zeros. */
ENTRY(_start)
MEMORY {
  CODE (rx) : ORIGIN = 0x80000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x80100000, LENGTH = 1M
}
SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > CODE
  .rodata : { *(.srodata .srodata.* .rodata .rodata.*) } > CODE
  .data : { *(.sdata .sdata.* .data .data.*) } > RAM
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } > RAM
  stack_end = ORIGIN(RAM) + LENGTH(RAM);
}
