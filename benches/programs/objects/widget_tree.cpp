// widget_tree.ds in C++.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct Point {
    int x = 0, y = 0;

    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
};

enum class Layout { Label, Row, Column };

struct Widget {
    Layout layout;
    std::string text = {};
    std::vector<std::unique_ptr<Widget>> children = {};
    Point offset = {}, size = {};

    void lay_out() {
        if (layout == Layout::Label) size = {8 * static_cast<int>(text.size()), 16};
        for (auto &child : children) {
            child->lay_out();
            if (layout == Layout::Row) {
                child->offset = {size.x, 0};
                size = {size.x + child->size.x, std::max(size.y, child->size.y)};
            } else {
                child->offset = {0, size.y};
                size = {std::max(size.x, child->size.x), size.y + child->size.y};
            }
        }
    }

    bool contains(Point point) const { return point.x >= 0 && point.y >= 0 && point.x < size.x && point.y < size.y; }

    std::optional<std::string_view> text_at(Point point) const {
        if (layout == Layout::Label) return text;
        for (const auto &child : children)
            if (child->contains(point - child->offset)) return child->text_at(point - child->offset);
        return std::nullopt;
    }

    void each(auto visit) const {
        visit(*this);
        for (const auto &child : children) child->each(visit);
    }
};

long seed = 1;

int random_below(int bound) {
    seed = seed * 16807 % 2147483647;
    return seed % bound;
}

std::unique_ptr<Widget> build(int depth) {
    if (depth == 0) return std::make_unique<Widget>(Layout::Label, "item " + std::to_string(random_below(2000)));
    auto box = std::make_unique<Widget>(depth % 2 == 0 ? Layout::Row : Layout::Column);
    for (int left = 2 + random_below(4); left > 0; left--) box->children.push_back(build(depth - 1));
    return box;
}

int main() {
    long widgets = 0, area = 0, letters_hit = 0;
    for (int frame = 0; frame < 500; frame++) {
        auto root = build(6);
        root->lay_out();
        root->each([&](const Widget &widget) {
            widgets++;
            if (widget.layout == Layout::Label) area += widget.size.x * widget.size.y;
        });
        for (int click = 0; click < 100; click++)
            if (auto text = root->text_at({random_below(root->size.x), random_below(root->size.y)})) letters_hit += text->size();
    }
    std::printf("%ld %ld %ld\n", widgets, area, letters_hit);
}
