// parser.ds in C++.
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

enum class Kind { Number, Name, Symbol, End };

struct Token { Kind kind; std::string_view text; };

std::vector<Token> tokenize(std::string_view source) {
    std::vector<Token> tokens;
    size_t at = 0;
    auto take = [&](Kind kind, auto belongs) {
        size_t start = at++;
        while (at < source.size() && belongs(source[at])) at++;
        tokens.push_back({kind, source.substr(start, at - start)});
    };
    while (at < source.size()) {
        if (source[at] == ' ') at++;
        else if (std::isdigit(source[at])) take(Kind::Number, [](char c) { return std::isdigit(c); });
        else if (std::isalpha(source[at])) take(Kind::Name, [](char c) { return std::isalpha(c); });
        else take(Kind::Symbol, [](char) { return false; });
    }
    tokens.push_back({Kind::End, {}});
    return tokens;
}

struct Expr;
using Tree = std::unique_ptr<Expr>;
using Variables = std::unordered_map<std::string, double>;

struct Number { double value; };
struct Variable { std::string name; };
struct Negation { Tree operand; };
struct Binary { char symbol; Tree left, right; };

template <typename... Cases>
struct Overloaded : Cases... { using Cases::operator()...; };

struct Expr {
    std::variant<Number, Variable, Negation, Binary> node;

    double evaluate(const Variables &variables) const {
        return std::visit(Overloaded{
            [&](const Number &number) { return number.value; },
            [&](const Variable &variable) { return variables.at(variable.name); },
            [&](const Negation &negation) { return -negation.operand->evaluate(variables); },
            [&](const Binary &binary) {
                double left = binary.left->evaluate(variables), right = binary.right->evaluate(variables);
                return binary.symbol == '+' ? left + right : binary.symbol == '-' ? left - right : left * right;
            },
        }, node);
    }
};

struct Parser {
    std::vector<Token> tokens;
    size_t at = 0;

    std::optional<char> accept(std::string_view symbols) {
        const Token &token = tokens[at];
        if (token.kind != Kind::Symbol || symbols.find(token.text[0]) == symbols.npos) return std::nullopt;
        at++;
        return token.text[0];
    }

    Tree sum() {
        auto tree = product();
        while (auto symbol = accept("+-")) tree = std::make_unique<Expr>(Binary{*symbol, std::move(tree), product()});
        return tree;
    }

    Tree product() {
        auto tree = factor();
        while (auto symbol = accept("*")) tree = std::make_unique<Expr>(Binary{*symbol, std::move(tree), factor()});
        return tree;
    }

    Tree factor() {
        if (accept("-")) return std::make_unique<Expr>(Negation{factor()});
        if (accept("(")) {
            auto inner = sum();
            if (!accept(")")) throw std::runtime_error("expected `)`");
            return inner;
        }
        const Token &token = tokens[at++];
        switch (token.kind) {
            case Kind::Number: {
                double value = 0;
                std::from_chars(token.text.data(), token.text.data() + token.text.size(), value);
                return std::make_unique<Expr>(Number{value});
            }
            case Kind::Name: return std::make_unique<Expr>(Variable{std::string(token.text)});
            default: throw std::runtime_error("unexpected `" + std::string(token.text) + "`");
        }
    }
};

long seed = 1;

int random_below(int bound) {
    seed = seed * 16807 % 2147483647;
    return seed % bound;
}

const std::string NAMES[] = {"price", "count", "tax"};

std::string random_formula(int depth) {
    if (depth == 0) return random_below(2) == 0 ? std::to_string(random_below(100)) : NAMES[random_below(3)];
    std::string left = random_formula(depth - 1), right = random_formula(random_below(depth));
    switch (random_below(4)) {
        case 0: return left + " + " + right;
        case 1: return left + " * " + right;
        case 2: return "(" + left + " - " + right + ")";
        default: return "-(" + left + " + " + right + ")";
    }
}

int main() {
    std::vector<std::string> formulas;
    for (int i = 0; i < 200; i++) formulas.push_back(random_formula(8));

    Variables variables = {{"tax", 0.25}};
    int positive = 0;
    double total = 0;
    for (int round = 0; round < 80; round++) {
        variables["price"] = round / 8.0;
        for (const std::string &formula : formulas) {
            auto tree = Parser{tokenize(formula)}.sum();
            for (int count = 0; count < 4; count++) {
                variables["count"] = count;
                double value = tree->evaluate(variables);
                positive += value > 0;
                total += value / (1 + std::abs(value));
            }
        }
    }
    std::printf("%d %.6f\n", positive, total);
}
