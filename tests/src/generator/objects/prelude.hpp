#include <deque>
#include <string>
using std::string;

template <typename T>
using Ref = T *;

template <typename T>
struct List {
    std::deque<T> *shared = new std::deque<T>;

    List() = default;
    List(std::initializer_list<T> values) : shared(new std::deque<T>(values)) {}
    void push(T value) const { shared->push_back(value); }
    T &operator[](int at) const { return (*shared)[at]; }
    auto begin() const { return shared->begin(); }
    auto end() const { return shared->end(); }
    bool operator==(const List &other) const { return *shared == *other.shared; }
};

template <typename T>
int len(const List<T> &list) { return list.shared->size(); }
int len(const string &text) { return text.size(); }

template <typename T, typename Order>
void sort(const List<T> &list, Order order) {
    for (int next = 1; next < len(list); next++)
        for (int at = next; at > 0 && order(list[at], list[at - 1]); at--) std::swap(list[at], list[at - 1]);
}

template <typename T, typename Test>
int count(const List<T> &list, Test test) {
    int found = 0;
    for (const T &value : list) found += test(value);
    return found;
}
