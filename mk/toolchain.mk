# The compiler and its flags, by ARCH and TARGET_COMPILATION_MODE.
# CFLAGS, CPPFLAGS and LDFLAGS stay the caller's, and come last.

lower_case = $(shell printf %s '$(subst ','\'',$(strip $1))' | tr A-Z a-z)
debian_arch = $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$1))
# $(call require_one_of,VARIABLE,VALUES)
require_one_of = $(if $(and $(filter 1,$(words $($1))),$(filter $2,$($1))),,\
	$(error $1 is '$($1)'; it must be one of: $2))

HOST_ARCH := $(call debian_arch,$(shell uname -m))
override ARCH := $(or $(call debian_arch,$(call lower_case,$(ARCH))),$(HOST_ARCH))
$(call require_one_of,ARCH,$(sort amd64 arm64 $(HOST_ARCH)))
MACHINE := $(patsubst amd64,x86_64,$(patsubst arm64,aarch64,$(ARCH)))
TRIPLET := $(MACHINE)-linux-gnu

ifneq ($(ARCH),$(HOST_ARCH))
CROSS_PREFIX := $(TRIPLET)-
ifeq ($(origin CC),default)
CC := $(CROSS_PREFIX)gcc
AR := $(CROSS_PREFIX)ar
endif
endif

override TARGET_COMPILATION_MODE := $(or $(call lower_case,$(TARGET_COMPILATION_MODE)),release)
$(call require_one_of,TARGET_COMPILATION_MODE,debug release)
MODE_CFLAGS.debug := -Og -g3 -fno-omit-frame-pointer
MODE_CFLAGS.release := -O2

WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wwrite-strings -Wcast-qual
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection

NCCLD_CPPFLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DNCCLD_VERSION='"$(VERSION)"' -Iinclude -Isrc
NCCLD_CFLAGS := $(MODE_CFLAGS.$(TARGET_COMPILATION_MODE)) $(WARNINGS) $(HARDENING) \
	-fPIC -fno-semantic-interposition -ffunction-sections
NCCLD_LDFLAGS := -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections

OBJ := $(BUILD)/obj

# The list of headers names its object through a variable, since BUILD may be spelled otherwise next
# time, and make would take that for another file.
track_headers = -MMD -MP -MT '$1/$*.o'

# A stamp is a file that is rewritten only when its text changes, so that what depends on it is
# rebuilt just then. Its recipe pipes the text into this.
UPDATE_STAMP = { text=$$(cat) && [ -n "$$text" ] && mkdir -p $(@D) && \
	{ [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@; }; }

.PHONY: FORCE
$(OBJ)/flags: export FLAGS = $(CC) $(NCCLD_CPPFLAGS) $(CPPFLAGS) $(NCCLD_CFLAGS) $(CFLAGS) $(LDFLAGS)
$(OBJ)/flags: FORCE
	@target=$$($(CC) -dumpmachine) || { echo "Cannot run $(CC). Install it, or set CC" \
		"(Debian, Ubuntu: gcc$(if $(CROSS_PREFIX), and crossbuild-essential-$(ARCH)))." >&2; exit 1; }; \
	case $(HOST_ARCH):$$target in $(ARCH):* | *:$(MACHINE)-*) ;; \
		*) echo "$(CC) compiles for $$target, but ARCH is $(ARCH). Unset CC." >&2; exit 1 ;; esac
	@printf '%s\n' "$$FLAGS" | $(UPDATE_STAMP)

$(OBJ)/%.o: %.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(CC) $(NCCLD_CPPFLAGS) $(FOLDER_CPPFLAGS) $(CPPFLAGS) $(NCCLD_CFLAGS) $(CFLAGS) \
		$(call track_headers,$$(OBJ)) -c -o $@ $<

-include $(wildcard $(OBJ)/*/*/*.d $(OBJ)/*/*/*/*.d $(OBJ)/*/*/*/*/*.d)
