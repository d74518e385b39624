// Ranking formulas, and experiments on them. Include "dsvm.hpp".
#pragma once

#include "batch.hpp"
#include "engine.hpp"

namespace dsvm {

namespace detail {

// It leaves out any that has a zero.
inline std::vector<const char *> c_strings(const std::vector<std::string> &all) {
    std::vector<const char *> pointers;
    for (const auto &text : all)
        if (!has_zero(text)) pointers.push_back(text.c_str());
    return pointers;
}

} // namespace detail

// The inputs that formulas may name.
class Schema {
  public:
    Schema() : raw_(dsvm_schema_new()) {}
    explicit Schema(detail::Made<dsvm_schema *> made) : raw_(made) {}

    // The items are an array of `T`, which `Engine::add_struct` has described.
    template <class T> static Outcome<Schema> of(const Engine &engine) {
        return detail::make<Schema, dsvm_schema *>(dsvm_schema_of_struct, engine.raw(),
                                                   Name<T>::value);
    }

    // `T` is a number, `bool`, an enum, `std::string_view` for text, a `Span` for a list, or a `Map`.
    template <class T> Outcome<Schema &> item(const std::string &name) {
        return change(dsvm_schema_add, name, detail::input_type<T>(), DSVM_PER_ITEM);
    }
    template <class T> Outcome<Schema &> request(const std::string &name) {
        return change(dsvm_schema_add, name, detail::input_type<T>(), DSVM_PER_REQUEST);
    }

    Outcome<Schema &> missing_when(const std::string &field, const std::string &flag) {
        return change(dsvm_schema_missing_when, field, flag);
    }

  private:
    friend class Followed;
    friend class Formulas;

    template <class Function, class... Arguments>
    Outcome<Schema &> change(Function function, const Arguments &...arguments) {
        auto itself = [&]() -> Schema & { return *this; };
        return detail::run_then<Schema &>(itself, function, raw_.get(), arguments...);
    }

    detail::Owned<dsvm_schema, dsvm_schema_free> raw_;
};

// The working memory for scoring, for one thread at a time.
class Scorer {
    friend class Experiments;
    friend class Followed;
    friend class Formulas;

    detail::Owned<dsvm_scorer, dsvm_scorer_free> raw_{dsvm_scorer_new()};
    std::vector<const dsvm_overlay *> layers_;
};

// An input that formulas need, with a type such as `DSVM_F64` and a scope such as `DSVM_PER_ITEM`.
struct Input {
    std::string name;
    int type, scope;
};

// Compiled formulas. Threads may share them.
class Formulas {
  public:
    explicit Formulas(detail::Made<dsvm_formulas *> made) : raw_(made) {}

    static Outcome<Formulas> make(const Engine &engine, const Schema &schema,
                                  const std::string &name, const std::string &text,
                                  const std::vector<std::string> &outputs = {}) {
        auto names = detail::c_strings(outputs);
        if (names.size() < outputs.size()) return detail::refuse_zero<Formulas>();
        return detail::make<Formulas, dsvm_formulas *>(dsvm_formulas_new, engine.raw(),
                                                       schema.raw_.get(), name, text, names.data(),
                                                       names.size());
    }
#ifdef __cpp_exceptions
    Formulas(const Engine &engine, const Schema &schema, const std::string &name,
             const std::string &text, const std::vector<std::string> &outputs = {})
        : Formulas(make(engine, schema, name, text, outputs)) {}
#endif

    Outcome<Formulas> with_logged(const std::vector<std::string> &outputs) const {
        auto names = detail::c_strings(outputs);
        if (names.size() < outputs.size()) return detail::refuse_zero<Formulas>();
        return detail::make<Formulas, dsvm_formulas *>(dsvm_formulas_with_logged, raw_.get(),
                                                       names.data(), names.size());
    }

    std::vector<dsvm_param> params() const {
        std::vector<dsvm_param> all;
        for (dsvm_param it; dsvm_formulas_param(raw_.get(), all.size(), &it);) all.push_back(it);
        return all;
    }

    std::vector<Input> inputs() const {
        std::vector<Input> all;
        for (dsvm_input it; dsvm_formulas_input(raw_.get(), all.size(), &it);)
            all.push_back({it.name, it.type, it.scope});
        return all;
    }

    std::vector<std::string> outputs() const {
        std::vector<std::string> all;
        while (const char *name = dsvm_formulas_output(raw_.get(), all.size())) all.push_back(name);
        return all;
    }

    Outcome<Scores> score(Scorer &scorer, const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_formulas_score, raw_.get(), scorer.raw_.get(),
                                                 batch.raw());
    }

    Outcome<std::string> explain(const Batch &batch, size_t item) const {
        return detail::make_string(dsvm_formulas_explain, raw_.get(), batch.raw(), item);
    }
    Outcome<std::string> explain_json(const Batch &batch, size_t item) const {
        return detail::make_string(dsvm_formulas_explain_json, raw_.get(), batch.raw(), item);
    }

    Outcome<void> set_jit_enabled(bool is_enabled) const {
        return detail::run(dsvm_formulas_set_jit_enabled, raw_.get(), is_enabled);
    }

  private:
    friend class Experiments;

    detail::Owned<dsvm_formulas, dsvm_formulas_free> raw_;
};

// Formulas to put on top of a base. Threads may share it.
class Overlay {
  public:
    explicit Overlay(detail::Made<dsvm_overlay *> made) : raw_(made) {}

    static Outcome<Overlay> make(const std::string &name, const std::string &text) {
        return detail::make<Overlay, dsvm_overlay *>(dsvm_overlay_new, name, text);
    }
#ifdef __cpp_exceptions
    Overlay(const std::string &name, const std::string &text) : Overlay(make(name, text)) {}
#endif

  private:
    friend class Experiments;
    friend class Traffic;

    detail::Owned<dsvm_overlay, dsvm_overlay_free> raw_;
};

// Layers of overlays, each with a share of the users. Threads may share it while none changes it.
class Traffic {
  public:
    Outcome<void> set_share(const std::string &layer, const Overlay &overlay, double share) {
        return detail::run(dsvm_traffic_set_share, raw_.get(), layer, overlay.raw_.get(), share);
    }

    Outcome<std::vector<uint32_t>> slots(const std::string &layer, const Overlay &overlay) const {
        std::vector<uint32_t> room(10000);
        size_t count = 0;
        auto owned = [&] { return std::vector<uint32_t>(room.begin(), room.begin() + count); };
        return detail::run_then<std::vector<uint32_t>>(owned, dsvm_traffic_slots, raw_.get(), layer,
                                                       overlay.raw_.get(), room.data(), &count);
    }

    Outcome<void> set_slots(const std::string &layer, const Overlay &overlay,
                            const std::vector<uint32_t> &slots) {
        return detail::run(dsvm_traffic_set_slots, raw_.get(), layer, overlay.raw_.get(),
                           slots.data(), slots.size());
    }

  private:
    friend class Experiments;

    detail::Owned<dsvm_traffic, dsvm_traffic_free> raw_{dsvm_traffic_new()};
};

struct Alert {
    std::string_view overlay;
    dsvm_fallback fallback;
    std::string_view reason;
};

// How experiments behave. What is not set has the default of `dsvm_experiments_new`.
struct ExperimentSettings {
    std::optional<size_t> capacity;
    std::optional<std::chrono::microseconds> timeout;
    // Several threads may call it at once. What it throws is dropped, and the request is served.
    std::function<void(const Alert &)> on_alert;
};

namespace detail {

// Calls `make` with the five arguments that say `settings` in C.
template <class Make> auto with_settings(ExperimentSettings settings, Make make) {
    using Observer = decltype(settings.on_alert);
    dsvm_alert tell = [](void *data, const char *overlay, dsvm_fallback fallback,
                         const char *reason) noexcept {
        completes([&] { (*static_cast<Observer *>(data))({overlay, fallback, reason}); });
    };
    if (!settings.on_alert) tell = nullptr;
    size_t capacity = settings.capacity ? std::max<size_t>(*settings.capacity, 1) : 0;
    uint64_t timeout = settings.timeout ? at_least_one(*settings.timeout) : 0;
    return make(capacity, timeout, tell, new Observer(std::move(settings.on_alert)),
                &destroy<Observer>);
}

} // namespace detail

// A base that does not change, and a cache of compiled overlays. Threads may share it.
class Experiments {
  public:
    explicit Experiments(detail::Made<dsvm_experiments *> made) : raw_(made) {}

    static Outcome<Experiments> make(const Formulas &base, ExperimentSettings settings = {}) {
        return detail::with_settings(std::move(settings), [&](auto... arguments) {
            return detail::make<Experiments, dsvm_experiments *>(dsvm_experiments_new,
                                                                 base.raw_.get(), arguments...);
        });
    }
#ifdef __cpp_exceptions
    explicit Experiments(const Formulas &base, ExperimentSettings settings = {})
        : Experiments(make(base, std::move(settings))) {}
#endif

    Outcome<Formulas> preload(const Overlay &overlay) const {
        return detail::make<Formulas, dsvm_formulas *>(dsvm_experiments_preload, raw_.get(),
                                                       overlay.raw_.get());
    }

    Outcome<void> preload(const Traffic &traffic) const {
        return detail::run(dsvm_experiments_preload_traffic, raw_.get(), traffic.raw_.get());
    }

    // `overlay` may be null. This fails only if the base does.
    Outcome<Scores> score(Scorer &scorer, const Overlay *overlay, const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_experiments_score, raw_.get(),
                                                 scorer.raw_.get(),
                                                 overlay ? overlay->raw_.get() : nullptr,
                                                 batch.raw());
    }

    Outcome<Scores> score_layers(Scorer &scorer, Span<const Overlay *const> overlays,
                                 const Batch &batch) const {
        // It keeps its memory, so that scoring allocates nothing.
        scorer.layers_.clear();
        for (const Overlay *it : overlays) scorer.layers_.push_back(it ? it->raw_.get() : nullptr);
        return detail::make<Scores, dsvm_scores>(dsvm_experiments_score_layers, raw_.get(),
                                                 scorer.raw_.get(), scorer.layers_.data(),
                                                 overlays.length, batch.raw());
    }

    Outcome<Scores> score_user(Scorer &scorer, const Traffic &traffic, const std::string &user,
                               const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_experiments_score_user, raw_.get(),
                                                 scorer.raw_.get(), traffic.raw_.get(), user,
                                                 batch.raw());
    }

    Outcome<dsvm_version_counters> counters(const std::string &version) const {
        return detail::make<dsvm_version_counters>(dsvm_experiments_version_counters, raw_.get(),
                                                   version);
    }

    Outcome<dsvm_counters> counters() const {
        return detail::make<dsvm_counters>(dsvm_experiments_counters, raw_.get());
    }

  private:
    detail::Owned<dsvm_experiments, dsvm_experiments_free> raw_;
};

} // namespace dsvm
