# Unit tests: one libcheck program for each tests/unit/test_*.c, under ASan and UBSan.

UNIT := $(BUILD)/unit
SANITIZERS ?= -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_CFLAGS = -O1 -g -fno-omit-frame-pointer $(WARNINGS) $(SANITIZERS)
UNIT_LIBS = $(shell pkg-config --libs check) $(NCCLD_LIBS) -lm

# The other files in tests/unit are helpers. An archive lets each test take only what it calls.
UNIT_TESTS := $(sort $(wildcard tests/unit/test_*.c))
UNIT_SOURCES += $(filter-out $(UNIT_TESTS),$(wildcard tests/unit/*.c)) \
	$(filter-out %/main.c,$(call sources_in,$(CAPTURE_AS_USER) $(NCCLD_FOLDERS)))
UNIT_SOURCES += $(addprefix src/capture/spank/,cgroup.c control.c messages.c)
UNIT_PROGRAMS := $(UNIT_TESTS:tests/unit/%.c=$(UNIT)/%)

$(UNIT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(NCCLD_CPPFLAGS) $(CPPFLAGS) $(UNIT_CFLAGS) $(call track_headers,$$(UNIT)) -c -o $@ $<

$(UNIT)/tested.a: $(UNIT_SOURCES:%.c=$(UNIT)/%.o)
	rm -f $@
	$(AR) qcs $@ $^

$(UNIT_PROGRAMS): $(UNIT)/%: $(UNIT)/tests/unit/%.o $(UNIT)/tested.a
	$(CC) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(UNIT_LIBS)

test-programs: $(UNIT_PROGRAMS)

.PHONY: test-unit
test-unit: $(UNIT_PROGRAMS) ## Run the unit tests alone
	@status=0; for program in $^; do $(UNIT_RUNNER) $$program || status=1; done; exit $$status

-include $(wildcard $(UNIT)/*/*/*.d $(UNIT)/*/*/*/*.d $(UNIT)/*/*/*/*/*.d)
