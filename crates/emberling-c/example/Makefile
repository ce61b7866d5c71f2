# make run MODEL=churn.emb LIBRARY=path/to/libemberling_c.a
MODEL = churn.emb
HEADER = model.h
PROGRAM = least.c
LIBRARY = ../../../target/thumbv7em-none-eabihf/release/libemberling_c.a
ELF = example.elf

COMPILE = arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c11 -Os -Wall -Wextra -Werror \
	-ffreestanding -nostdlib -ffunction-sections -I../include -Tlink.ld -Wl,--gc-sections -Wl,-z,noexecstack -o "$(ELF)"
RUN = qemu-system-arm -M mps2-an386 -display none -semihosting -kernel "$(ELF)"

.PHONY: build run least
build:
	$(COMPILE) -DMODEL='"$(MODEL)"' main.c board.c model.S "$(LIBRARY)"

run: build
	$(RUN)

least:
	$(COMPILE) -DHEADER='"$(HEADER)"' -I. "$(PROGRAM)" board.c "$(LIBRARY)"
	arm-none-eabi-size "$(ELF)"
	$(RUN)
