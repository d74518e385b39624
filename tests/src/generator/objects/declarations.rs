//! The types and the functions of a program.

use super::{Function, Generator, Type};

/// `digest` turns a value of any type into a number, by which it reaches the output.
const START: &str = "\
enum class Mode : short { Off, Low = 3, High };
template <typename T>
struct Holder {
    T held;
    int changes = 0;
    T &get() { return held; }
    const T &get() const { return held; }
    void set(T value) { held = value; changes++; }
    template <typename F> auto view(F look) const { return look(held); }
    bool operator==(const Holder &) const = default;
};
template <typename T> const T &either(bool first, const T &a, const T &b) { return first ? a : b; }
template <typename T> void trade(T &a, T &b) { T held = a; a = b; b = held; }
template <typename F> long twice(F f, int x) { return f(x) * 3 + f(x + 1); }
void times(int count, auto action) { for (int i = 0; i < count; i++) action(i); }
long named(int x) { return x * 7L - 1; }
long digest(int x) { return x; }
long digest(long x) { return x ^ 5; }
long digest(double x) { return x > -1e9 && x < 1e9 ? (long)(x * 8) : 7; }
long digest(const string &x) { return len(x) * 131 + x[len(x) - 1]; }
long digest(Mode x) { return static_cast<int>(x); }
long digest(const function<long(int)> &f) { return f(2); }
template <typename T> long digest(Ref<T> x);
template <typename T> long digest(const optional<T> &x);
template <typename T> long digest(const Holder<T> &x);
template <typename T> long digest(const List<T> &x);";

/// C++ lets these call only the overloads above them.
const GENERIC_DIGESTS: &str = "\
template <typename T> long digest(Ref<T> x) { return digest(*x) + 1; }
template <typename T> long digest(const optional<T> &x) { return x ? digest(*x) : -9; }
template <typename T> long digest(const Holder<T> &x) { return digest(x.get()) * 3 + x.changes; }
template <typename T> long digest(const List<T> &x) { long all = 0; for (const T &each : x) all = all * 31 + digest(each); return all; }
void show(const auto &value) { printf(\"%ld\\n\", digest(value)); }";

fn digest_of_fields(count: usize) -> String {
    (0..count).fold("1".to_owned(), |all, at| format!("({all}) * 17 + digest(x.f{at})"))
}

impl Generator {
    pub(super) fn program(&mut self) {
        self.line(START);
        self.overloads();
        self.define_struct();
        if self.one_in(2) {
            self.define_variant();
        }
        if self.one_in(2) {
            self.define_struct();
        }
        self.line(GENERIC_DIGESTS);
        (0..self.random.usize(..3)).for_each(|_| self.define_function());
        if self.one_in(2) {
            let ty = self.field_type();
            let value = self.value(&ty, 1);
            self.line(format!("{ty} global = {value};"));
            self.add_variable("global", ty, true);
        }
        self.line("int main() {");
        self.scope.may_store_lambdas = true;
        (0..self.random.usize(2..5)).for_each(|_| self.local());
        self.line("for (int round = 0; round < 3; round++) {");
        self.block(3, |this| {
            this.scope.loop_depth = 1;
            this.statements(5, 2);
        });
        self.line("}");
        self.show_variables(0);
        self.line("return 0;\n}");
    }

    /// Some of a set whose every call has one best form, since the template fits any argument.
    fn overloads(&mut self) {
        self.line("template <typename T> int kind(const T &) { return 1; }");
        let others = [
            "int kind(int) { return 2; }",
            "int kind(long &) { return 3; }",
            "int kind(double, int extra = 4) { return extra; }",
            "int kind(const Mode &) { return 5; }",
            "template <typename T> int kind(const optional<T> &) { return 6; }",
            "template <typename T> int kind(const Holder<T> &) { return 7; }",
            "int kind(const Holder<int> &) { return 8; }",
        ];
        for overload in others {
            if self.one_in(2) {
                self.line(overload);
            }
        }
    }

    fn define_struct(&mut self) {
        let (number, ty) = (self.structs.len(), Type::Struct(self.structs.len()));
        let mut fields = vec![Type::Int];
        fields.extend((0..self.random.usize(..4)).map(|_| self.field_type()));
        self.line(format!("namespace space{number} {{\nstruct S{number} {{"));
        for (at, field) in fields.iter().enumerate() {
            let value = self.value(field, 0);
            self.line(format!("{field} f{at} = {value};"));
        }
        let is_free = self.one_in(2);
        self.scoped(|this| {
            (0..)
                .zip(&fields)
                .for_each(|(at, field)| this.add_variable(&format!("f{at}"), field.clone(), true));
            this.add_variable("k", Type::Int, false);
            this.methods(number, is_free);
        });
        self.line("};");
        if is_free {
            self.line(format!(
                "S{number} operator+(S{number} a, const S{number} &b) {{ return a += b; }}"
            ));
        }
        self.line(format!(
            "}}\nlong digest(const {ty} &x) {{ return {}; }}",
            digest_of_fields(fields.len())
        ));
        self.structs.push(fields);
    }

    fn methods(&mut self, number: usize, has_free_plus: bool) {
        let own = format!("S{number}");
        let measure = self.read_only(|this| this.value(&Type::Long, 2));
        self.line(format!("long measure(int k = 1) const {{ return {measure}; }}"));
        self.line(format!("{own} &step(int k) {{"));
        self.scoped(|this| this.statements(2, 1));
        self.line("return *this;\n}");
        self.line(format!("static {own} make(int k) {{ return {{k}}; }}"));
        self.line(
            "int &operator[](int) { return this->f0; }\nint operator[](int k) const { return f0; }",
        );
        self.line(format!(
            "{own} &operator+=(const {own} &other) {{ f0 += other.f0 * 2; return *this; }}"
        ));
        self.line(format!(
            "{own} operator-() const {{ {own} copy = *this; copy.f0 = -f0; return copy; }}"
        ));
        self.line(format!("bool operator<(const {own} &other) const {{ return f0 < other.f0; }}"));
        self.line(format!("bool operator==(const {own} &) const = default;"));
        if !has_free_plus {
            self.line(format!("{own} operator+({own} other) const {{ return other += *this; }}"));
        }
    }

    fn define_variant(&mut self) {
        let mut alternative = |_| (0..self.random.usize(..4)).map(|_| self.field_type()).collect();
        let alternatives: Vec<Vec<Type>> = (0..3).map(&mut alternative).collect();
        self.line_in_each("variant Choice {", "struct Choice { int tag;");
        for (tag, fields) in alternatives.iter().enumerate() {
            let fields: String =
                (0..).zip(fields).map(|(at, ty)| format!("{ty} f{at}; ")).collect();
            let in_cpp = format!(
                "struct A{tag} {{ {fields}bool operator==(const A{tag} &) const = default; }}; \
                 optional<A{tag}> a{tag}; Choice(A{tag} value) : tag({tag}), a{tag}(value) {{}}"
            );
            self.line_in_each(format!("A{tag} {{ {fields}}},"), in_cpp);
        }
        self.line_in_each("};", "bool operator==(const Choice &) const = default; };");
        self.alternatives = alternatives;
        self.line("long digest(const Choice &choice) {");
        self.switch_on_variant("choice", "x", |this, tag| {
            this.line(format!(
                "return {tag} + {};",
                digest_of_fields(this.alternatives[tag].len())
            ));
        });
        self.line("return 0;\n}");
    }

    fn define_function(&mut self) {
        let (name, result, has_effects) =
            (self.new_name("call"), self.local_type(), self.one_in(2));
        let params: Vec<_> = (0..self.random.usize(1..4))
            .map(|at| (self.local_type(), has_effects && at == 0))
            .collect();
        self.scoped(|this| {
            this.scope.may_store_lambdas = true;
            let mut written = Vec::new();
            for (ty, is_changed) in &params {
                let (name, is_borrowed) = (this.new_name("a"), !is_changed && this.one_in(2));
                let (before, after) = if is_borrowed {
                    ("const ", "&")
                } else {
                    ("", if *is_changed { "&" } else { "" })
                };
                written.push(format!("{before}{ty} {after}{name}"));
                this.add_variable(&name, ty.clone(), !is_borrowed);
            }
            let result_text = if this.one_in(3) { "auto".to_owned() } else { result.to_string() };
            this.line(format!("{result_text} {name}({}) {{", written.join(", ")));
            if has_effects {
                this.statements(3, 1);
            }
            let value = this.value(&result, 2);
            this.line(format!("return {value};\n}}"));
        });
        self.functions.push(Function { name, params, result });
    }
}
