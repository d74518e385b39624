// One call in each direction, beside a native indirect call and LuaJIT's C API.

#include <lua.hpp>

#include "dsvm.hpp"
#include "measure.hpp"
#include "plain.h"

extern "C" const dsvm_aot_code calls_aot;

static constexpr int CALLS = 20000;
static int stride = 1;

// Calls `add` many times, each time on the last result.
template <class Add> static auto sum_up(Add add) {
    decltype(add(0, 0)) sum = 0;
    for (int i = 0; i < CALLS; i++) sum = add(sum, 1);
    return sum;
}

static void check(dsvm_error *error) {
    if (error) throw dsvm::Error(error);
}

namespace {

struct FromCpp {
    dsvm::Program program;
    dsvm::Instance instance{program};
    dsvm::Function<int(int, int)> add = program.function<int(int, int)>("add");
    dsvm::Function<double(double, double)> add_doubles =
        program.function<double(double, double)>("add_doubles");
    dsvm::Function<int(int)> call_host = program.function<int(int)>("call_host");

    explicit FromCpp(const dsvm::Engine &engine)
        : program(engine.compile("calls.ds", read("calls.ds"))) {}

    int inward() {
        return sum_up([&](int a, int b) { return instance.call(add, a, b); });
    }
    double inward_with_doubles() {
        return sum_up([&](double a, double b) { return instance.call(add_doubles, a, b); });
    }
    int outward() { return instance.call(call_host, CALLS); }
};

struct FromC {
    dsvm_program *program;
    dsvm_instance *instance;
    dsvm_function *add;

    explicit FromC(const dsvm::Engine &engine) {
        check(dsvm_engine_compile(engine.raw(), "calls.ds", read("calls.ds").c_str(), &program));
        check(dsvm_instance_new(program, &instance));
        check(dsvm_program_function(program, "int add(int, int)", &add));
    }

    int inward() { return add_from_c(instance, add, CALLS); }
};

struct LuaJit {
    lua_State *lua = luaL_newstate();

    // It leaves `add` and `call_host` at 1 and 2 of the stack.
    LuaJit() {
        luaL_openlibs(lua);
        lua_pushlightuserdata(lua, &stride);
        lua_pushcclosure(lua, step, 1);
        lua_setglobal(lua, "step");
        const char *script = R"(
            local step = step
            return function(a, b) return a + b end, function(count)
                local value = 0
                for _ = 1, count do value = step(value) end
                return value
            end)";
        if (luaL_dostring(lua, script)) throw std::runtime_error(lua_tostring(lua, -1));
    }

    static int step(lua_State *lua) {
        int by = *static_cast<int *>(lua_touserdata(lua, lua_upvalueindex(1)));
        lua_pushinteger(lua, lua_tointeger(lua, 1) + by);
        return 1;
    }

    template <class... A> int call(int function, A... arguments) {
        lua_pushvalue(lua, function);
        (lua_pushinteger(lua, arguments), ...);
        if (lua_pcall(lua, sizeof...(A), 1, 0)) throw std::runtime_error(lua_tostring(lua, -1));
        int result = lua_tointeger(lua, -1);
        lua_pop(lua, 1);
        return result;
    }

    int inward() {
        return sum_up([&](int a, int b) { return call(1, a, b); });
    }
    int outward() { return call(2, CALLS); }
};

} // namespace

void compare_calls() {
    dsvm::Engine with_lambda, with_function, with_callback, ahead_of_time;
    auto lambda = [by = stride](int value) { return value + by; };
    with_lambda.add_function("step", lambda);
    check(dsvm_engine_add_function(with_function.raw(), "int step(int)",
                                   reinterpret_cast<dsvm_c_function>(plain_step)));
    check(dsvm_engine_add_callback(with_callback.raw(), "int step(int)", callback_step, &stride,
                                   nullptr));
    ahead_of_time.add_function("step", lambda);
    ahead_of_time.set_jit(dsvm::Jit::Off);
    ahead_of_time.link_aot(calls_aot);

    FromCpp cpp(with_lambda), function(with_function), callback(with_callback), aot(ahead_of_time);
    FromCpp assuming(with_lambda);
    assuming.instance.assume_default_float_mode();
    FromC c(with_function);
    LuaJit lua;
    compare("The host calls the script", CALLS,
            {{"native, indirect", [] { return sum_up(native_add); }},
             {"C++", [&] { return cpp.inward(); }},
             {"C++, doubles", [&] { return cpp.inward_with_doubles(); }},
             {"C++, doubles, mode assumed", [&] { return assuming.inward_with_doubles(); }},
             {"C", [&] { return c.inward(); }},
             {"C++, ahead of time", [&] { return aot.inward(); }},
             {"LuaJIT's C API", [&] { return lua.inward(); }}});
    auto native = [](int value, int) { return native_step(&stride, value); };
    compare("The script calls the host", CALLS,
            {{"native, indirect", [&] { return sum_up(native); }},
             {"a capturing lambda", [&] { return cpp.outward(); }},
             {"a C function", [&] { return function.outward(); }},
             {"a C callback", [&] { return callback.outward(); }},
             {"a lambda, ahead of time", [&] { return aot.outward(); }},
             {"LuaJIT's C API", [&] { return lua.outward(); }}});
}
