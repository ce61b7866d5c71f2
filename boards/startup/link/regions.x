/* What the program leaves of the regions that a board's memory.x names: STACK, RAM, and SPARE (often FLASH again). */
SECTIONS
{
  /* The host fills this section in after linking. */
  .attachment (NOLOAD) : ALIGN(16) { _spare_start = .; } > SPARE
  .free (NOLOAD) : ALIGN(16) { _free_start = .; } > RAM
}
_spare_end = ORIGIN(SPARE) + LENGTH(SPARE);
_free_end = ORIGIN(RAM) + LENGTH(RAM);
_stack_bottom = ORIGIN(STACK);
