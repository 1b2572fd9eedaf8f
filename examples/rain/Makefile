# make      builds the reference and the port, neither of them edited, and hunts the faulty line
#   GPU=1         with the port on a GPU, rather than on the CPU
#   REFERENCE=c   with the C reference, which is the default where there is no gfortran
REFERENCE ?= $(if $(shell command -v gfortran),f90,c)
BUILD_f90 = gfortran reference.f90
BUILD_c = $(CC) reference.c -lm

ifeq ($(filter-out 0,$(GPU)),)
COMPILE_PORT = --emulate $(CXX)
else
COMPILE_PORT = nvcc -arch=native
endif

# Status 1 means that the outputs differ, which is just what is expected.
.PHONY: compare
compare:
	@mkdir -p build
	diaggen cc --auto warm_rain $(BUILD_$(REFERENCE)) -o build/reference
	diaggen cc --auto 'warm_rain*' $(COMPILE_PORT) port.cu -o build/port
	diaggen hunt build/reference build/port --html build/report.html; test $$? = 1
	@echo "Open $(CURDIR)/build/report.html in a browser."
