# The plugin and nccld, and the folders that each is made of.

sources_in = $(sort $(wildcard $(patsubst %,src/%/*.c,$1)))
objects_in = $(patsubst %.c,$(OBJ)/%.o,$(call sources_in,$1))

PREFIX ?= /usr/local

PLUGIN := $(BUILD)/spanknccldebug.so
CAPTURE_AS_USER := $(addprefix capture/,shared task relay sinks collect)
PLUGIN_FOLDERS := base config log $(CAPTURE_AS_USER) capture/spank
PLUGIN_EXPORTS := src/capture/spank/exports.lds

NCCLD := $(BUILD)/nccld
ANALYSIS := $(patsubst src/%,%,$(shell find src/analysis -type d))
NCCLD_FOLDERS := base config log $(ANALYSIS) cli $(addprefix cli/,check clean gather)
NCCLD_LIBS := -ljansson -lpcre2-8 -lz -lzstd -lm

.PHONY: all
all: $(PLUGIN) $(NCCLD) ## Build the plugin, nccld and, where NCCL is found, nccld-probe

# These print, and end the program when memory runs out, which the plugin must never do.
NOT_FOR_PLUGIN := $(patsubst %,$(OBJ)/src/base/%.o,arena containers host_set output subprocess)

# With nodelete, a thread of the plugin may outlast its last hook.
$(PLUGIN): $(filter-out $(NOT_FOR_PLUGIN),$(call objects_in,$(PLUGIN_FOLDERS))) $(PLUGIN_EXPORTS)
	$(CC) -shared $(CFLAGS) $(NCCLD_LDFLAGS) -Wl,-z,nodelete,--version-script=$(PLUGIN_EXPORTS) $(LDFLAGS) \
		-o $@ $(filter %.o,$^)

# The plugin embeds these with .incbin, which the compiler's dependency lists miss.
$(OBJ)/src/capture/spank/enroot.o: $(wildcard packaging/enroot/*)

# The plugin runs the nccld that is installed with it, so another PREFIX rebuilds this one object.
$(OBJ)/prefix: export PREFIX := $(PREFIX)
$(OBJ)/prefix: FORCE
	@printf '%s\n' "$$PREFIX/" | $(UPDATE_STAMP)
$(OBJ)/src/capture/spank/verdict_run.o: $(OBJ)/prefix
$(OBJ)/src/capture/spank/verdict_run.o: private override CPPFLAGS += -DNCCLD_PREFIX='"$(PREFIX)"'

# nccld calls many small functions in other files for each line, and these flags save it a tenth of
# its time. They need a linker that takes them, so they are tried once, when first used. The plugin
# does without them, and so nccld has objects of its own.
SPEED_FLAGS.release := -O3 -flto=auto -fno-plt
flags_that_work = $(shell echo 'int main(void) { return 0; }' | \
	$(CC) $1 -x c -o /dev/null - 2>/dev/null && echo $1)
SPEED_FLAGS = $(eval SPEED_FLAGS := \
	$(call flags_that_work,$(SPEED_FLAGS.$(TARGET_COMPILATION_MODE))))$(SPEED_FLAGS)
NCCLD_OBJECTS := $(patsubst %.c,$(OBJ)/nccld/%.o,$(call sources_in,$(NCCLD_FOLDERS)))

$(OBJ)/nccld/%.o: %.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(CC) $(NCCLD_CPPFLAGS) $(CPPFLAGS) $(NCCLD_CFLAGS) $(SPEED_FLAGS) $(CFLAGS) \
		$(call track_headers,$$(OBJ)/nccld) -c -o $@ $<

-include $(NCCLD_OBJECTS:.o=.d)

$(NCCLD): $(NCCLD_OBJECTS)
	$(CC) -pie $(SPEED_FLAGS) $(CFLAGS) $(NCCLD_LDFLAGS) $(LDFLAGS) -o $@ $^ $(NCCLD_LIBS)
