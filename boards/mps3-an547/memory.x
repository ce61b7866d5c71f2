/* The instruction TCM, the data TCM, the FPGA's block RAM, and the subsystem's SRAM in place of a flash. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  STACK : ORIGIN = 0x20000000, LENGTH = 512K
  RAM   : ORIGIN = 0x01000000, LENGTH = 2M
  SPARE : ORIGIN = 0x21000000, LENGTH = 4M
}
