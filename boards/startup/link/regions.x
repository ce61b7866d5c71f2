/* What the program leaves of the regions that a board's memory.x names: STACK, RAM, and SPARE (often FLASH again). */

/* The host fills this section in after linking. */
.attachment (NOLOAD) : ALIGN(16) { _spare_start = .; } > SPARE
_spare_end = ORIGIN(SPARE) + LENGTH(SPARE);

.free (NOLOAD) : ALIGN(16) { _free_start = .; } > RAM
_free_end = ORIGIN(RAM) + LENGTH(RAM);

_stack_bottom = ORIGIN(STACK);
