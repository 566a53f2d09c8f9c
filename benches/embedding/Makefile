# Times the boundary between host and script, for Tin, Lua 5.4 and LuaJIT.
#
#     apt-get install liblua5.4-dev libluajit-5.1-dev
#     cargo build --release && make -C benches/embedding
#
# The two Luas have the same symbols, so each has a program of its own. Theirs print timings, and
# Tin's reads those and prints the table.

ROOT := ../..
LIBRARY ?= $(ROOT)/target/release/libtinscript.a
BUILD ?= $(ROOT)/target/embedding
CXXFLAGS ?= -O2
COMPILE = mkdir -p $(BUILD) && $(CXX) -std=c++17 -Wall -Wextra $(CXXFLAGS) $< -o $@

# All are linked statically, so that none pays for calls through a shared library's table.
static = $(shell pkg-config --cflags $(1)) -Wl,-Bstatic $(shell pkg-config --libs $(1)) -Wl,-Bdynamic -lm -ldl

.PHONY: run host
run: $(BUILD)/lua $(BUILD)/luajit $(BUILD)/tin
	@$(BUILD)/lua >$(BUILD)/peers.txt
	@$(BUILD)/luajit >>$(BUILD)/peers.txt
	@$(BUILD)/tin <$(BUILD)/peers.txt

host: $(BUILD)/host
	@$<

$(BUILD)/lua: lua.cpp timing.hpp
	$(COMPILE) $(call static,lua5.4)

$(BUILD)/luajit: lua.cpp timing.hpp
	$(COMPILE) $(call static,luajit)

$(BUILD)/tin $(BUILD)/host: $(BUILD)/%: %.cpp timing.hpp $(LIBRARY) $(wildcard $(ROOT)/include/*.h* $(ROOT)/include/*/*)
	$(COMPILE) -I$(ROOT)/include $(LIBRARY) -pthread -lm -ldl
