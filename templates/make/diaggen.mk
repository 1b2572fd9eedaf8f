# Expands NAME.j2 to $(DIAGGEN_OUT)/NAME. Compile with $(DIAGGEN_CPPFLAGS), and make each object
# depend on $(DIAGGEN_STAMP), so that a change of DEBUGOUTPUT or of the point recompiles it.
DIAGGEN ?= diaggen
DIAGGEN_OUT ?= build
DIAGGEN_FLAGS ?=
DIAGGEN_STAMP = $(DIAGGEN_OUT)/diaggen.flags

# DEBUGOUTPUT is only read: older makefiles keep compiler flags in it, and those are passed on.
diaggen_on = $(filter-out 0,$(DEBUGOUTPUT))
diaggen_point = $(foreach axis,IDEBUG JDEBUG KDEBUG,$(if $(strip $($(axis))),-D$(axis)=$(strip $($(axis)))))
diaggen_record = $(if $(filter record,$(DEBUGOUTPUT)),-DDIAG_RECORD)
diaggen_switches = $(if $(diaggen_on),-DDEBUGOUTPUT $(diaggen_record) $(filter -%,$(DEBUGOUTPUT)) $(diaggen_point))
diaggen_headers := $(shell $(DIAGGEN) flags)
# In a recipe, this is the folder of the template that $< was generated from.
diaggen_beside = $(foreach top,. $(subst :, ,$(VPATH)),$(patsubst $(DIAGGEN_OUT)/%,-I$(top)/%,$(filter $(DIAGGEN_OUT)/%,$(dir $<))))
DIAGGEN_CPPFLAGS = $(strip $(diaggen_beside) $(diaggen_switches)) $(diaggen_headers)

diaggen_goal := $(.DEFAULT_GOAL)

# A stamp holds the text that it was made for, and is made again only when that differs.
diaggen_differs = $(subst |$(strip $(1))|,,|$(strip $(file <$(2)))|)
diaggen_stamp = @mkdir -p $(@D) && printf '%s\n' '$(subst ','\'',$(1))' > $@
diaggen_compiling = $(diaggen_switches) $(DIAGGEN_WATCH)
.PHONY: diaggen_force
$(DIAGGEN_STAMP): $(firstword $(MAKEFILE_LIST)) $(if $(call diaggen_differs,$(diaggen_compiling),$(DIAGGEN_STAMP)),diaggen_force)
	$(call diaggen_stamp,$(diaggen_compiling))
$(DIAGGEN_OUT)/diaggen.options: $(if $(call diaggen_differs,$(DIAGGEN_FLAGS),$(DIAGGEN_OUT)/diaggen.options),diaggen_force)
	$(call diaggen_stamp,$(DIAGGEN_FLAGS))

.PRECIOUS: $(DIAGGEN_OUT)/%
$(DIAGGEN_OUT)/%: %.j2 $(DIAGGEN_OUT)/diaggen.options
	@mkdir -p $(@D)
	$(DIAGGEN) expand $(DIAGGEN_FLAGS) $< -o $@ --depfile $@.j2.d

diaggen_depfiles = $(wildcard $(1)/*.j2.d) $(foreach folder,$(filter %/,$(wildcard $(1)/*/)),$(call diaggen_depfiles,$(folder:/=)))
include $(call diaggen_depfiles,$(DIAGGEN_OUT))

.DEFAULT_GOAL := $(diaggen_goal)
