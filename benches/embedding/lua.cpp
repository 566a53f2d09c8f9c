// Lua 5.4 or LuaJIT, through the classic C API. Prints a name, and then its timings.

#include <lua.hpp>
#include <new>

#include "timing.hpp"

namespace {

const char* const script = R"(
    local Add, actor = Add, actor
    function Sum(a, b) return a + b end
    function CallHost(count)
        local sum = 0
        for i = 1, count do sum = Add(sum, 1) end
        return sum
    end
    function Read(count)
        local actor, sum = actor, 0
        for i = 1, count do sum = sum + actor.health end
        return sum
    end
    function Write(count)
        local actor = actor
        for i = 1, count do actor.health = i end
        return actor.health
    end
)";

int int_at(lua_State* lua, int index) { return static_cast<int>(luaL_checkinteger(lua, index)); }

int add_numbers(lua_State* lua) {
    lua_pushinteger(lua, add(int_at(lua, 1), int_at(lua, 2)));
    return 1;
}

// Lua interns short strings, so a key is known by its address, with no strcmp.
const char *key_x, *key_y, *key_health, *key_armor;

// The metatable is hidden from scripts, so only an actor can get here: no luaL_checkudata.
Actor& self(lua_State* lua) { return *static_cast<Actor*>(lua_touserdata(lua, 1)); }

int get_member(lua_State* lua) {
    const Actor& actor = self(lua);
    const char* key = lua_tostring(lua, 2);
    if (key == key_x || key == key_y) {
        lua_pushnumber(lua, key == key_x ? actor.x : actor.y);
    } else if (key == key_health || key == key_armor) {
        lua_pushinteger(lua, key == key_health ? actor.health : actor.armor);
    } else {
        return luaL_error(lua, "no such member");
    }
    return 1;
}

int set_member(lua_State* lua) {
    Actor& actor = self(lua);
    const char* key = lua_tostring(lua, 2);
    if (key == key_x || key == key_y) {
        (key == key_x ? actor.x : actor.y) = static_cast<float>(luaL_checknumber(lua, 3));
    } else if (key == key_health || key == key_armor) {
        (key == key_health ? actor.health : actor.armor) = int_at(lua, 3);
    } else {
        return luaL_error(lua, "no such member");
    }
    return 0;
}

class LuaHost {
public:
    LuaHost() : lua_(open()) {
        key_x = intern("x");
        key_y = intern("y");
        key_health = intern("health");
        key_armor = intern("armor");
        lua_register(lua_, "Add", add_numbers);

        new (lua_newuserdata(lua_, sizeof(Actor))) Actor;
        lua_newtable(lua_);
        lua_pushcfunction(lua_, get_member);
        lua_setfield(lua_, -2, "__index");
        lua_pushcfunction(lua_, set_member);
        lua_setfield(lua_, -2, "__newindex");
        lua_pushboolean(lua_, false);
        lua_setfield(lua_, -2, "__metatable");
        lua_setmetatable(lua_, -2);
        lua_setglobal(lua_, "actor");

        require(luaL_dostring(lua_, script) == 0, "the script");
        lua_getglobal(lua_, "Sum");
        sum_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
    }

    ~LuaHost() { lua_close(lua_); }

    int loop(const char* name, int count) {
        lua_getglobal(lua_, name);
        lua_pushinteger(lua_, count);
        return call(1);
    }

    int script_add(int a, int b) {
        lua_rawgeti(lua_, LUA_REGISTRYINDEX, sum_);
        lua_pushinteger(lua_, a);
        lua_pushinteger(lua_, b);
        return call(2);
    }

    static void make_and_drop() { lua_close(open()); }

private:
    static lua_State* open() {
        lua_State* lua = luaL_newstate();
        luaL_openlibs(lua);
        return lua;
    }

    const char* intern(const char* key) {
        lua_pushstring(lua_, key);
        const char* address = lua_tostring(lua_, -1);
        luaL_ref(lua_, LUA_REGISTRYINDEX);
        return address;
    }

    /// Protected, as every call into Tin is.
    int call(int count) {
        require(lua_pcall(lua_, count, 1, 0) == 0, "a call");
        const auto result = static_cast<int>(lua_tointeger(lua_, -1));
        lua_pop(lua_, 1);
        return result;
    }

    lua_State* lua_;
    int sum_ = 0;
};

}  // namespace

int main() {
#ifdef LUAJIT_VERSION
    std::puts("LuaJIT");
#else
    std::puts(LUA_VERSION);
#endif
    for (double nanoseconds : measure<LuaHost>()) std::printf("%f\n", nanoseconds);
}
