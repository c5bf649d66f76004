# Fuzzing: one libFuzzer program for each tests/fuzz/NAME.c, under ASan and UBSan. What it learns
# and what it finds stay in $(BUILD)/fuzz.

FUZZ ?= $(sort $(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 30
FUZZ_CC ?= clang

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SOURCES = $(filter-out %/main.c,$(call sources_in,$(NCCLD_FOLDERS)))
FUZZ_PROGRAMS = $(FUZZ:%=$(FUZZ_BUILD)/%)

$(FUZZ_BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(NCCLD_CPPFLAGS) $(CPPFLAGS) -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link \
		$(call track_headers,$$(FUZZ_BUILD)) -c -o $@ $<

$(FUZZ_BUILD)/fuzzed.a: $(FUZZ_SOURCES:%.c=$(FUZZ_BUILD)/%.o)
	rm -f $@
	$(AR) qcs $@ $^

$(FUZZ_PROGRAMS): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/tests/fuzz/%.o $(FUZZ_BUILD)/fuzzed.a
	$(FUZZ_CC) $(SANITIZERS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(NCCLD_LIBS)

.PHONY: fuzz
fuzz: ## Fuzz each parser for FUZZ_SECONDS (30); FUZZ='NAME...' picks from tests/fuzz
	@scripts/install-deps.sh build fuzz
	@$(BUILD_QUIETLY) $(FUZZ_PROGRAMS)
	@tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ_PROGRAMS)

-include $(wildcard $(FUZZ_BUILD)/*/*/*.d $(FUZZ_BUILD)/*/*/*/*.d $(FUZZ_BUILD)/*/*/*/*/*.d)
