// Ranking formulas, and experiments on them. Include "dsvm.hpp".
#pragma once

#include "batch.hpp"
#include "engine.hpp"

namespace dsvm {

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

    // `T` is a number, `bool`, an enum or, for text, `std::string_view`.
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
    friend class Formulas;

    detail::Owned<dsvm_scorer, dsvm_scorer_free> raw_{dsvm_scorer_new()};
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
        std::vector<const char *> names;
        for (const auto &output : outputs) {
            if (detail::has_zero(output)) return detail::refuse_zero<Formulas>();
            names.push_back(output.c_str());
        }
        return detail::make<Formulas, dsvm_formulas *>(dsvm_formulas_new, engine.raw(),
                                                       schema.raw_.get(), name, text, names.data(),
                                                       names.size());
    }
#ifdef __cpp_exceptions
    Formulas(const Engine &engine, const Schema &schema, const std::string &name,
             const std::string &text, const std::vector<std::string> &outputs = {})
        : Formulas(make(engine, schema, name, text, outputs)) {}
#endif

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

    detail::Owned<dsvm_overlay, dsvm_overlay_free> raw_;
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

// A base that does not change, and a cache of compiled overlays. Threads may share it.
class Experiments {
  public:
    explicit Experiments(detail::Made<dsvm_experiments *> made) : raw_(made) {}

    static Outcome<Experiments> make(const Formulas &base, ExperimentSettings settings = {}) {
        using Observer = decltype(settings.on_alert);
        dsvm_alert tell = [](void *data, const char *overlay, dsvm_fallback fallback,
                             const char *reason) noexcept {
            detail::completes([&] { (*static_cast<Observer *>(data))({overlay, fallback, reason}); });
        };
        if (!settings.on_alert) tell = nullptr;
        size_t capacity = settings.capacity ? std::max<size_t>(*settings.capacity, 1) : 0;
        uint64_t timeout = settings.timeout ? detail::at_least_one(*settings.timeout) : 0;
        return detail::make<Experiments, dsvm_experiments *>(
            dsvm_experiments_new, base.raw_.get(), capacity, timeout, tell,
            new Observer(std::move(settings.on_alert)), &detail::destroy<Observer>);
    }
#ifdef __cpp_exceptions
    explicit Experiments(const Formulas &base, ExperimentSettings settings = {})
        : Experiments(make(base, std::move(settings))) {}
#endif

    Outcome<Formulas> preload(const Overlay &overlay) const {
        return detail::make<Formulas, dsvm_formulas *>(dsvm_experiments_preload, raw_.get(),
                                                       overlay.raw_.get());
    }

    // `overlay` may be null. This fails only if the base does.
    Outcome<Scores> score(Scorer &scorer, const Overlay *overlay, const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_experiments_score, raw_.get(),
                                                 scorer.raw_.get(),
                                                 overlay ? overlay->raw_.get() : nullptr,
                                                 batch.raw());
    }

    Outcome<dsvm_counters> counters() const {
        return detail::make<dsvm_counters>(dsvm_experiments_counters, raw_.get());
    }

  private:
    detail::Owned<dsvm_experiments, dsvm_experiments_free> raw_;
};

} // namespace dsvm
