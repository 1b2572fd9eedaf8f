# make [EMU=1] [DEBUGOUTPUT=1 IDEBUG=3] [run]
# make sanitize | gdb | profile             runs it under compute-sanitizer, cuda-gdb or ncu
NVCC ?= nvcc
NVCCFLAGS ?= -O2
SETS ?=

ifeq ($(filter-out 0,$(EMU)),)
COMPILE := $(NVCC) $(NVCCFLAGS) $(shell diaggen flags $(SETS))
COMPILE_DEVICE = $(COMPILE) -rdc=true
LINK = $(COMPILE) -rdc=true
else
COMPILE := $(CXX) $(CXXFLAGS) $(shell diaggen flags emu $(SETS))
COMPILE_DEVICE = $(COMPILE)
LINK = $(CXX)
endif

DIAGGEN_OUT ?= build
DIAGGEN_WATCH = $(COMPILE)
include $(subst $() ,\ ,$(shell diaggen path make))

PROGRAM = $(DIAGGEN_OUT)/cooling
OBJECTS = $(addprefix $(DIAGGEN_OUT)/src/,main.o kernel.o physics.o)

$(PROGRAM): $(OBJECTS)
	$(LINK) $^ -o $@

$(DIAGGEN_OUT)/%.o: $(DIAGGEN_OUT)/%.cu $(DIAGGEN_STAMP)
	$(COMPILE_DEVICE) $(DIAGGEN_CPPFLAGS) -MMD -MP -c $< -o $@

$(DIAGGEN_OUT)/%.o: %.cpp $(DIAGGEN_STAMP)
	@mkdir -p $(@D)
	$(COMPILE) $(DIAGGEN_CPPFLAGS) -MMD -MP -c $< -o $@

-include $(OBJECTS:.o=.d)

.PHONY: run sanitize gdb profile
run: $(PROGRAM)
	$(PROGRAM)

sanitize:
	$(MAKE) SETS=gdb DIAGGEN_OUT=build/gdb
	compute-sanitizer --error-exitcode=1 build/gdb/cooling

gdb:
	$(MAKE) SETS=gdb DIAGGEN_OUT=build/gdb
	cuda-gdb $(GDBFLAGS) build/gdb/cooling

profile:
	$(MAKE) SETS=profile DIAGGEN_OUT=build/profile
	ncu --clock-control none build/profile/cooling
