# make            traces one column in the reference and in the port, and compares them
# make record     records every column of the port, compares, and plots where they differ
#   BUG=0         without the planted bug
#   GPU=1         with the port on a GPU, rather than on the CPU
#   REFERENCE=c   with the C reference, rather than the Fortran one
BUG ?= 1
REFERENCE ?= F90
DIAGGEN_OUT ?= build
DEBUGOUTPUT = 1
IDEBUG ?= 30
JDEBUG ?= 12

ifeq ($(filter-out 0,$(GPU)),)
COMPILE_PORT := $(CXX) $(shell diaggen flags emu exact)
else
COMPILE_PORT := nvcc -arch=native $(shell diaggen flags exact)
endif
COMPILE_F90 = gfortran -J$(DIAGGEN_OUT)
COMPILE_c = $(CC)

DIAGGEN_WATCH = $(COMPILE_PORT) $(BUG) $(REFERENCE)
include $(subst $() ,\ ,$(shell diaggen path make))

# Status 1 means that the traces differ, which is just what is expected with the bug.
.PHONY: compare record
compare: $(DIAGGEN_OUT)/reference.trace $(DIAGGEN_OUT)/port.trace
	diaggen diff $^; test $$? = $(BUG)

record:
	$(MAKE) DEBUGOUTPUT=record IDEBUG=DIAG_ALL JDEBUG=DIAG_ALL DIAGGEN_OUT=build/record \
	    build/record/reference.trace build/record/port
	DIAG_OUT=build/record/port.diag build/record/port
	diaggen diff build/record/reference.trace build/record/port.diag --plot build/where.png; test $$? = $(BUG)

$(DIAGGEN_OUT)/reference: $(DIAGGEN_OUT)/reference.$(REFERENCE) $(DIAGGEN_STAMP)
	$(COMPILE_$(REFERENCE)) -O2 $(DIAGGEN_CPPFLAGS) $< -o $@ -lm

$(DIAGGEN_OUT)/port: $(DIAGGEN_OUT)/port.cu $(DIAGGEN_STAMP)
	$(COMPILE_PORT) -O2 $(DIAGGEN_CPPFLAGS) -DBUG=$(BUG) $< -o $@

%.trace: %
	$< > $@

.DELETE_ON_ERROR:
