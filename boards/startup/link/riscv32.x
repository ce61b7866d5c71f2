INCLUDE memory.x
REGION_ALIAS("REGION_TEXT", FLASH);
REGION_ALIAS("REGION_RODATA", FLASH);
REGION_ALIAS("REGION_DATA", RAM);
REGION_ALIAS("REGION_BSS", RAM);
REGION_ALIAS("REGION_HEAP", RAM);
REGION_ALIAS("REGION_STACK", STACK);
INCLUDE link.x

/* An empty section is loaded only if the one before it is, and link.x ends with some that are not. */
SECTIONS { .loaded : ALIGN(4) { LONG(0) } > FLASH }
INCLUDE regions.x
