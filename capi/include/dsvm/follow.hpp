// Following a workbench. Include "dsvm.hpp". It needs the library's feature `follow`, or `tls`.
#pragma once

#include "formulas.hpp"

namespace dsvm {

// What to follow, and where, as `dsvm_follow` describes it.
struct Follow {
    std::string url, token, name, file;
    std::optional<std::string> host = {}, start_with = {}, certificates = {};
    std::optional<std::chrono::microseconds> interval = {};
    // It gets the status as JSON, on any thread. What it throws is dropped.
    std::function<void(std::string_view)> on_change = {};
};

namespace detail {

inline bool has_any_zero(const Follow &it) {
    return has_zero(it.url + it.token + it.name + it.file + it.host.value_or("") +
                    it.start_with.value_or("") + it.certificates.value_or(""));
}

// It points into `follow`, and the function that it is given to frees its data.
inline dsvm_follow in_c(const Follow &follow) {
    using Observer = decltype(follow.on_change);
    auto text = [](const std::optional<std::string> &it) { return it ? it->c_str() : nullptr; };
    dsvm_status_observer tell = [](void *data, const char *status) noexcept {
        completes([&] { (*static_cast<Observer *>(data))(status); });
    };
    return {follow.url.c_str(),
            follow.token.c_str(),
            follow.name.c_str(),
            follow.file.c_str(),
            text(follow.host),
            text(follow.start_with),
            text(follow.certificates),
            follow.interval ? at_least_one(*follow.interval) : 0,
            follow.on_change ? tell : nullptr,
            new Observer(follow.on_change),
            &destroy<Observer>};
}

} // namespace detail

// A base and all its overlays, as a workbench last published them. Threads may share it.
class Followed {
  public:
    explicit Followed(detail::Made<dsvm_followed *> made) : raw_(made) {}

    static Outcome<Followed> start(const Follow &follow, const Engine &engine, const Schema &schema,
                                   ExperimentSettings settings = {}) {
        if (detail::has_any_zero(follow)) return detail::refuse_zero<Followed>();
        return detail::with_settings(std::move(settings), [&](auto... arguments) {
            dsvm_follow options = detail::in_c(follow);
            return detail::make<Followed, dsvm_followed *>(dsvm_follow_formulas, &options,
                                                           engine.raw(), schema.raw_.get(),
                                                           arguments...);
        });
    }

    // `overlay` is its name in the workbench, or null.
    Outcome<Scores> score(Scorer &scorer, const char *overlay, const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_followed_score, raw_.get(), scorer.raw_.get(),
                                                 overlay, batch.raw());
    }

    Outcome<Scores> score_user(Scorer &scorer, const std::string &user, const Batch &batch) const {
        return detail::make<Scores, dsvm_scores>(dsvm_followed_score_user, raw_.get(),
                                                 scorer.raw_.get(), user, batch.raw());
    }

    Outcome<std::string> status() const {
        return detail::make_string(dsvm_followed_status, raw_.get());
    }

  private:
    detail::Owned<dsvm_followed, dsvm_followed_free> raw_;
};

} // namespace dsvm
