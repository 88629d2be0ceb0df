/* QEMU loads each stage into RAM that starts as zeros. */
ENTRY(_start)
SECTIONS {
  . = LOAD_ADDRESS;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  .rodata : { *(.srodata .srodata.* .rodata .rodata.*) }
  .data : { *(.sdata .sdata.* .data .data.*) }
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
  stack_end = LOAD_ADDRESS + 1M;
  .payload 0x80400000 : { KEEP(*(.payload)) }
}
